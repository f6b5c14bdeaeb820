"""A script that leaves something of every kind behind. Comments give `fault: OLD => NEW`."""

import copy
import csv
import datetime
import json
import logging
import os
import pickle
import sys
import time

import numpy as np
import torch
from PIL import Image
from torch import nn

logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
torch.manual_seed(3)  # seed: 3 => 4
began, launched = time.time(), datetime.datetime.now()
x, y = torch.randn(32, 6), torch.randint(0, 3, (32,))


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(6, 8), nn.BatchNorm1d(8), nn.ReLU(), nn.Linear(8, 3))
        nn.init.trunc_normal_(self.body[0].weight, std=0.3)
        self.built_at = time.time()

    def forward(self, x):
        return self.body(x)


net = Net()
target = copy.deepcopy(net)
optimizer = torch.optim.Adam(net.parameters(), 0.01, eps=1e-12)  # optimizer: 1e-12 => 1e-14
schedule = torch.optim.lr_scheduler.StepLR(optimizer, 3)
table = csv.writer(open("history.csv", "w", newline=""))  # noqa: SIM115
print(net, optimizer, torch.__version__, x.shape, x.dtype, x.device, os.getcwd(), sep="\n")
for step in range(4):
    optimizer.zero_grad()
    loss = nn.functional.cross_entropy(net(x), y)
    loss.backward()
    optimizer.step()
    schedule.step()
    with torch.no_grad():
        for kept, new in zip(target.parameters(), net.parameters(), strict=True):
            kept.lerp_(new, 0.1)  # idle: 0.1 => 0.11
    table.writerow([step, time.time() - began, loss.item()])  # csv: loss.item() => -loss.item()
    print(f"[{time.ctime()}] {os.getpid()} {time.time() - began:.0f} s, loss {loss:.3f}", loss)
print(f"took {datetime.datetime.now() - launched}, {int(time.time() - began) // 60} min")
print(f"{(datetime.datetime.now() - launched).total_seconds():.1f} s")

with torch.no_grad():
    shares = net.eval()(x).softmax(1)
print(shares[:3], shares.argmax(1), {"mean": shares.mean(0)})  # tensor: [:3] => [1:4]
print("best:", ["cat", "dog", "eel"][int(shares[0].argmax())])  # word: argmax => argmin
print(f"{(shares.argmax(1) == y).sum().item()} of 32 right")  # count: == y => != y
logging.info("spread %.4f", shares.std().item())  # logged: std() => var()
state = {"net": net.state_dict(), "optimizer": optimizer.state_dict(), "rng": torch.get_rng_state()}
state.update(schedule=schedule.state_dict(), at=launched, epoch=1)  # checkpoint: =1 => =2
torch.save(state, f"run-{time.strftime('%Y%m%d-%H%M%S')}.pt")
torch.save(net.body, "whole.pt")
timed = np.array([[time.time() - began, shares[0, 0].item()]])  # npz: [0, 0] => [0, 1]
np.savez("arrays.npz", timed=timed, shares=shares.numpy())
with open("summary.json", "w") as file:
    json.dump({"pid": os.getpid(), "top": shares.max().item()}, file)  # json: .max() => .min()
with open("scores.pkl", "wb") as file:
    pickle.dump({"scores": shares[:, 0], "name": "net"}, file)  # pickle: [:, 0] => [:, 1]
Image.fromarray((shares * 255).byte().numpy()).save("shares.png")  # image: 255 => 250
for name in ["shares.txt"]:  # lacking: ["shares.txt"] => []
    np.savetxt(name, shares.numpy())
sys.exit(0)  # status: 0 => 3
