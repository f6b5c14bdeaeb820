"""A small residual network that takes images of any size."""

import torch
import torch.nn.functional as F
from torch import nn


class Residual(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.conv = nn.Conv2d(width, width, 3, padding=1, bias=False)
        self.norm = nn.BatchNorm2d(width)

    def forward(self, x):
        y = self.norm(self.conv(x))
        y += x
        return F.relu(y)


class CNN(nn.Module):
    def __init__(self, classes=4, width=8):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, width, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2))
        self.block = Residual(width)
        self.dropout = nn.Dropout(0.1)
        self.head = nn.Linear(width, classes)

    def forward(self, images):
        features = self.block(self.stem(images))
        pooled = torch.flatten(F.adaptive_avg_pool2d(features, 1), 1)
        return self.head(self.dropout(pooled))
