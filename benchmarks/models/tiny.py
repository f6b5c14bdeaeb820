"""The tiny PyTorch loops whose memory `steady_memory.py` watches."""

import torch
import torch.nn as nn
import torch.nn.functional as F


def training():
    model = nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 4))
    optimizer = torch.optim.Adam(model.parameters())
    data, labels = torch.randn(64, 8), torch.randint(0, 4, (64,))

    def step(number):
        start = number % 8 * 8
        optimizer.zero_grad()
        loss = F.cross_entropy(model(data[start : start + 8]), labels[start : start + 8])
        loss.backward()
        optimizer.step()
        return loss.item()

    return step


def decoding():
    embedding, head, cache = nn.Embedding(16, 8), nn.Linear(8, 16), torch.zeros(2, 32, 8)
    tokens = torch.zeros(2, dtype=torch.long)

    @torch.no_grad()
    def step(number):
        at, x = number % 32, embedding(tokens)
        cache[:, at] = x
        seen = cache[:, : at + 1]
        weights = F.softmax(x.unsqueeze(1) @ seen.transpose(1, 2), -1)
        tokens.copy_(head(weights @ seen).squeeze(1).argmax(-1))

    return step
