"""A recurrent encoder with a variational bottleneck."""

import torch
import torch.nn.functional as F
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell = nn.GRU(2, 3, batch_first=True, bidirectional=True)
        self.moments = nn.Linear(6, 4)
        nn.init.uniform_(self.moments.weight, -0.3, 0.3)

    def forward(self, x):
        states, _ = self.cell(x.view(-1, 4, 2))
        mean, raw = self.moments(states[:, -1] - 0.5 * states[:, 0]).split(2, dim=1)
        spread = F.softplus(raw, beta=2.0) + 1e-3
        sample = mean + spread * torch.randn_like(mean) if self.training else mean
        divergence = 0.5 * (mean**2 + spread**2 - 1.0) - spread.log()
        return F.normalize(sample, p=2.0, dim=1), divergence.sum(1)
