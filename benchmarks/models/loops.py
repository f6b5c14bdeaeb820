"""PyTorch models that are made of small calls, which `model_speed.py` converts."""

import torch
import torch.nn as nn
import torch.nn.functional as F


class CachedLayer(nn.Module):
    def __init__(self, width, heads):
        super().__init__()
        self.heads = heads
        self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.up, self.down = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)

    def forward(self, x, keys, values, at):
        batch, width = x.shape
        q, k, v = self.qkv(self.norm1(x)).view(batch, self.heads, -1).chunk(3, -1)
        keys[:, :, at] = k
        values[:, :, at] = v
        scores = q.unsqueeze(2) @ keys[:, :, : at + 1].transpose(2, 3)
        weights = F.softmax(scores * (width // self.heads) ** -0.5, -1)
        x = x + self.out((weights @ values[:, :, : at + 1]).reshape(batch, width))
        return x + self.down(F.gelu(self.up(self.norm2(x))))


class Decoder(nn.Module):
    """Greedy decoding, one token at a time, with a preallocated cache."""

    def __init__(self, width=256, heads=4, depth=4, words=1000, batch=8, positions=1024):
        super().__init__()
        self.embedding, self.head = nn.Embedding(words, width), nn.Linear(width, words)
        self.layers = nn.ModuleList(CachedLayer(width, heads) for _ in range(depth))
        shape = (batch, heads, positions, width // heads)
        self.cache = [(torch.zeros(shape), torch.zeros(shape)) for _ in range(depth)]

    @torch.no_grad()
    def forward(self, tokens, count=32):
        for at in range(count):
            x = self.embedding(tokens)
            for layer, (keys, values) in zip(self.layers, self.cache, strict=True):
                x = layer(x, keys, values, at)
            tokens = self.head(x).argmax(-1)
        return tokens


class CellLoop(nn.Module):
    """An LSTM cell, written out, and run over a sequence."""

    def __init__(self, width=256):
        super().__init__()
        self.from_input, self.from_state = nn.Linear(width, 4 * width), nn.Linear(width, 4 * width)

    def forward(self, x):
        h = c = torch.zeros(x.size(0), x.size(2))
        outputs = []
        for at in range(x.size(1)):
            i, f, g, o = (self.from_input(x[:, at]) + self.from_state(h)).chunk(4, 1)
            c = torch.sigmoid(f) * c + torch.sigmoid(i) * torch.tanh(g)
            h = torch.sigmoid(o) * torch.tanh(c)
            outputs.append(h)
        return torch.stack(outputs, 1)
