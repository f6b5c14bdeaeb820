"""Teaches the transformer to continue sequences that count in steps of one, two or three."""

import argparse

import torch
import torch.nn.functional as F
from transformer import Transformer

VOCABULARY = 32


def sequences(count, length):
    starts = torch.randint(VOCABULARY, (count, 1))
    strides = torch.randint(1, 4, (count, 1))
    return (starts + strides * torch.arange(length)) % VOCABULARY


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--iterations", type=int, default=40)
    parser.add_argument("--lr", type=float, default=1e-2)
    options = parser.parse_args()

    torch.manual_seed(0)
    model = Transformer(VOCABULARY)
    optimizer = torch.optim.AdamW(model.parameters(), lr=options.lr)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, options.iterations)
    for iteration in range(options.iterations):
        batch = sequences(16, 13)
        logits = model(batch[:, :-1])
        loss = F.cross_entropy(logits.transpose(1, 2), batch[:, 1:])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        if iteration % 10 == 0:
            print(f"iteration {iteration}: loss {loss.item():.4f}")


if __name__ == "__main__":
    main()
