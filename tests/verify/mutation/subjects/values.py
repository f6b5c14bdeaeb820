"""Learns action values by hand, with a target network and a table of results."""

import copy
import csv

import torch
import torch.nn.functional as F
from torch import nn

online = nn.Sequential(nn.Linear(4, 6), nn.Softplus(beta=1.5), nn.Linear(6, 2))
target = copy.deepcopy(online)
rows = []
for step in range(5):
    state = torch.rand(8, 4) - 0.5
    action = torch.randint(0, 2, (8, 1))
    reward = 1.0 - state[:, :1].abs() * 2.0
    with torch.no_grad():
        goal = reward + 0.9 * target(state.roll(1, dims=1)).max(1, keepdim=True).values
    loss = F.smooth_l1_loss(online(state).gather(1, action), goal, beta=0.5)
    online.zero_grad()
    loss.backward()
    for weight in online.parameters():
        weight.data -= 0.1 * (weight.grad + 0.01 * weight.data)
    if step % 3 == 2:
        target.load_state_dict(online.state_dict())
    rows.append([step + 1, loss.item(), reward.sum().item() / 8])
with open("history.csv", "w", newline="") as file:
    csv.writer(file).writerows(rows)
torch.save(online.state_dict(), "online.pt")
