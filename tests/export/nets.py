"""Models for the tests of `export`."""

import torch
import torch.nn.functional as F
from torch import nn

PLANTED = False  # The tests turn this on in the port.


def normalised(inputs, outputs, stride=1):
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs)
    )


class ResNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(normalised(3, 4, 2), nn.ReLU(True), nn.MaxPool2d(3, 2, 1))
        self.block = nn.Sequential(normalised(4, 4), nn.ReLU(True), normalised(4, 4))
        self.head = nn.Linear(4, 5)

    def forward(self, x):
        x = self.stem(x)
        out = self.block(x)
        out += x
        return self.head(torch.flatten(F.adaptive_avg_pool2d(out.relu_(), (1, 1)), 1))


class UNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.down, self.middle, self.last = normalised(3, 4), normalised(4, 4), nn.Conv2d(12, 2, 1)
        self.up = nn.ConvTranspose2d(4, 4, 2, 2)

    def forward(self, x):
        skip = self.down(x).relu()
        low = self.middle(F.max_pool2d(skip, 2))
        smooth = F.interpolate(low, scale_factor=2, mode="bilinear", align_corners=True)
        gap = skip.size()[2] - smooth.size()[2]
        smooth = F.pad(smooth, [0, 0, gap // 2, gap - gap // 2])
        return self.last(torch.cat([skip, self.up(low), smooth], dim=1))


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(20, 4, padding_idx=0)
        self.lstm = nn.LSTM(4, 3, batch_first=True, bidirectional=True)
        self.head = nn.Linear(6, 2)

    def forward(self, tokens):
        _, (hidden, _) = self.lstm(self.table(tokens))
        return self.head(torch.cat([hidden[-2], hidden[-1]], dim=1)).log_softmax(-1)


class Rotary(nn.Module):
    """Tied weights, a table that is no part of the checkpoint, and a result with names."""

    def __init__(self):
        super().__init__()
        self.table, self.head = nn.Embedding(20, 4), nn.Linear(4, 20, bias=False)
        self.head.weight = self.table.weight
        self.register_buffer("turns", torch.rand(100, 2), persistent=False)
        self.noise = torch.randn(4)

    def forward(self, tokens, unused=None, mask=None):
        y = self.table(tokens) + self.noise
        real, imaginary = y.reshape(y.shape[:-1] + (-1, 2)).unbind(-1)
        turns = self.turns[: tokens.size(1)]
        y = torch.stack([real * turns.cos(), imaginary * turns.sin()], dim=-1).flatten(2)
        y = F.scaled_dot_product_attention(y, y, y, is_causal=True) * mask[..., None]
        return {"logits": self.head(y[:, [-1], :]), "unused": None, "states": (y, y.argmax(-1))}


class Loop(nn.Linear):
    def __init__(self):
        super().__init__(3, 1)

    def forward(self, x):
        rows = x.unbind(0)  # needs the size
        return super().forward(sum(rows))


class Scale(nn.Module):
    def __init__(self, faulty=False):
        super().__init__()
        self.weight, self.shift = nn.Parameter(torch.ones(1, 3)), 0.01 * (faulty and PLANTED)

    def forward(self, x):
        return x * self.weight + self.shift
