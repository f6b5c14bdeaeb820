"""A residual convolution with squeeze and excitation."""

import torch.nn.functional as F
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = nn.Conv2d(1, 4, 3, padding=1, padding_mode="replicate", bias=False)
        self.norm = nn.BatchNorm2d(4, eps=1e-3, momentum=0.03)
        self.gate = nn.Conv2d(4, 4, 1, groups=2)
        nn.init.kaiming_normal_(self.first.weight, a=0.2, mode="fan_out")
        nn.init.constant_(self.gate.bias, 0.1)

    def forward(self, x):
        image = x.reshape(-1, 1, 2, 4)
        h = F.leaky_relu(self.norm(self.first(image)), negative_slope=0.1)
        gate = F.relu6(self.gate(h.mean((2, 3), keepdim=True)) + 3.0) / 6.0
        h = F.interpolate(h * gate + image, scale_factor=2.0, mode="bilinear", align_corners=True)
        return F.avg_pool2d(h, 3, stride=2, padding=1, count_include_pad=False)
