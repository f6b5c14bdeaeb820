"""A mixture of experts, with a balancing loss and a running count."""

import torch
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.router, self.experts = nn.Linear(8, 4), nn.Linear(8, 12)
        self.gain = nn.Parameter(torch.full((8,), 1.5))
        self.register_buffer("load", torch.zeros(4))

    def forward(self, x):
        x = x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6) * self.gain
        shares = (self.router(x) / 0.7).softmax(dim=1)
        top = shares.topk(2, dim=1, largest=True)
        gates = torch.zeros_like(shares).scatter(1, top.indices, top.values)
        if self.training:
            self.load.mul_(0.9).add_(gates.detach().mean(0), alpha=0.1)
        mixed = (self.experts(x).view(-1, 4, 3) * gates.unsqueeze(2)).sum(1)
        entropy = -(shares * (shares + 1e-9).log()).sum(1).mean()
        return mixed, 0.01 * shares.mean(0).var(unbiased=False) - 0.001 * entropy
