"""Trains two models against each other, and saves samples."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

maker = nn.Sequential(nn.Linear(3, 6), nn.BatchNorm1d(6, momentum=0.2), nn.Tanh(), nn.Linear(6, 2))
critic = nn.Sequential(nn.Linear(2, 5), nn.ELU(alpha=0.5), nn.Linear(5, 1))
make = torch.optim.RMSprop(maker.parameters(), lr=0.01, alpha=0.9, eps=1e-3)
judge = torch.optim.SGD(critic.parameters(), lr=0.1, momentum=0.5, nesterov=True)
for _ in range(3):
    real, fake = torch.randn(8, 2) * 0.5 + 1.0, maker(torch.randn(8, 3))
    loss = F.relu(1.0 - critic(real)).mean() + F.relu(1.0 + critic(fake.detach())).mean()
    judge.zero_grad()
    loss.backward()
    judge.step()
    with torch.no_grad():
        critic[0].weight.clamp_(-0.6, 0.6)
    make.zero_grad()
    (-critic(fake).mean() + 0.1 * fake.abs().mean()).backward()
    make.step()
    print("critic", loss.item())
samples = maker.eval()(torch.randn(4, 3) * 0.7).detach()
np.save("samples.npy", ((samples + 1.0) / 2.0).numpy())
torch.save({"critic": critic.state_dict(), "rounds": 3}, "critic.pt")
