"""Samples text from an untrained model, and takes no step."""

import torch
import torch.nn.functional as F
from torch import nn

LETTERS = "abcdefgh"
model = nn.Sequential(nn.Embedding(8, 6, padding_idx=0), nn.Tanh(), nn.Linear(6, 8))
tokens, surprise = [1], 0.0
with torch.no_grad():
    for _ in range(10):
        logits = model(torch.tensor(tokens[-2:])).sum(0) / 0.8
        logits[tokens[-1]] -= 1.5
        floor = logits.topk(5).values[-1]
        shares = F.softmax(logits.masked_fill(logits < floor, -30.0), dim=0)
        tokens.append(torch.multinomial(shares, 1).item())
        surprise -= shares[tokens[-1]].log().item()
print("".join(LETTERS[token] for token in tokens[1:]))
print("perplexity", 2.718 ** (surprise / 10))
