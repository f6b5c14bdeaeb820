"""A head that gives boxes in pixels, beside small scores."""

import torch
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.head = nn.Linear(8, 6)
        self.register_buffer("anchors", torch.tensor([30.0, 61.0]))
        nn.init.normal_(self.head.weight, std=0.1)

    def forward(self, x):
        y = self.head(x)
        centres = (y[:, :2].sigmoid() * 2.0 - 0.5) * 320.0
        sizes = y[:, 2:4].clamp(min=-6.0, max=4.1).exp() * self.anchors
        scores = (y[:, 4:] - 4.6).sigmoid() ** 0.5
        corners = torch.cat([centres - sizes / 2, centres + sizes / 2], dim=1)
        return torch.cat([corners, scores], 1), scores.max(dim=1).indices
