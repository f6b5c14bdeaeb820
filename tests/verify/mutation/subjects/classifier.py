"""Trains a classifier with a schedule, clipping and an averaged copy."""

import copy
import json

import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(1)
x = torch.randn(24, 6) * 2.0
y = (x[:, 0] > 0.5).long() + (x[:, 1] < -0.3).long()
net = nn.Sequential(nn.Linear(6, 8), nn.LeakyReLU(0.2), nn.Dropout(0.1), nn.Linear(8, 3))
average = copy.deepcopy(net)
optimizer = torch.optim.AdamW(net.parameters(), lr=0.02, betas=(0.8, 0.95), weight_decay=0.05)
schedule = torch.optim.lr_scheduler.MultiStepLR(optimizer, [2, 5], gamma=0.3)
for step in range(6):
    loss = F.cross_entropy(net(x), y, label_smoothing=0.1)
    optimizer.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(net.parameters(), 0.5)
    optimizer.step()
    schedule.step()
    with torch.no_grad():
        for kept, new in zip(average.parameters(), net.parameters(), strict=True):
            kept.mul_(0.9).add_(new, alpha=0.1)
    if step % 2 == 0:
        print("step", step + 1, "loss", round(loss.item(), 4))
net.train(False)
accuracy = (net(x).argmax(dim=1) == y).float().mean().item() * 100.0
print(f"accuracy {accuracy:.1f}%")
torch.save(average.state_dict(), "average.pt")
with open("metrics.json", "w") as file:
    json.dump({"error": 100.0 - accuracy, "steps": step + 1}, file)
