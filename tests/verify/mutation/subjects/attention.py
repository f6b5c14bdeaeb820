"""A causal attention block, written by hand."""

import math

import torch
import torch.nn.functional as F
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.mix = nn.Linear(2, 8), nn.Linear(8, 24, bias=False)
        self.norm = nn.LayerNorm(8, eps=1e-6)
        self.drop = nn.Dropout(0.2)
        self.position = nn.Parameter(torch.randn(4, 8) * 0.02)
        self.register_buffer("mask", torch.ones(4, 4).tril(diagonal=0))
        nn.init.xavier_uniform_(self.mix.weight, gain=0.5)

    def forward(self, x):
        h = self.embed(x.view(-1, 4, 2)) + self.position
        q, k, v = self.mix(self.norm(h)).chunk(3, dim=-1)
        scores = q @ k.transpose(1, 2) / math.sqrt(8.0)
        scores = scores.masked_fill(self.mask == 0, -1e9)
        h = h + self.drop(F.softmax(scores, dim=2)) @ v * 0.5
        return F.gelu(h, approximate="tanh").mean(1)
