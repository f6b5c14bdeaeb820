"""A training script for the tests to port. The port's copy gets `PLANTED = True`."""

import argparse
import os
import random

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

PLANTED = False


class Scale(nn.Module):
    factor = 1.0

    def forward(self, x):  # scale
        return x * self.factor


class Augmented(TensorDataset):
    def __getitem__(self, index):
        x, y = super().__getitem__(index)
        return x + np.random.rand() - random.random() + 0.1 * torch.randn(6), y


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("fault")
    parser.add_argument("--out", default=".")
    options = parser.parse_args()

    # No generator is seeded, and the first bias gets nothing but rounding for a gradient.
    features = torch.randn(48, 6) + torch.from_numpy(np.random.default_rng().random(6)).float()
    labels = torch.randint(3, (48,))
    workers = 2 if options.fault == "none" else 0
    loader = DataLoader(
        Augmented(features, labels), batch_size=8, shuffle=True, num_workers=workers
    )
    model = nn.Sequential(
        nn.Linear(6, 16), nn.BatchNorm1d(16), nn.Tanh(), Scale(), nn.Dropout(0.2), nn.Linear(16, 3)
    )
    nn.init.trunc_normal_(model[5].weight, std=0.3, a=-0.4, b=0.4)
    by_hand = options.fault in ("forward", "crash", "unshared")
    optimizer = None if by_hand else torch.optim.Adam(model.parameters(), lr=0.01)
    step = 0
    for _ in range(2):
        for x, y in loader:
            step += 1
            if PLANTED and options.fault == "forward" and step == 3:
                model[3].factor = 1.05
            if PLANTED and options.fault == "rate" and step == 5:
                optimizer.param_groups[0]["lr"] = 0.011
            if options.fault == "unshared" and step == 2:
                x = x + torch.poisson(torch.full((8, 6), 3.0))  # unshared
            loss = F.cross_entropy(model(x + random.random()), y)
            if PLANTED and options.fault == "crash" and step == 2:
                loss = loss.reshape(2)  # crash
            model.zero_grad()
            loss.backward()
            if by_hand:
                for parameter in model.parameters():
                    parameter.data.add_(parameter.grad, alpha=-0.1)
            else:
                optimizer.step()  # update
    for folder in (".", options.out):
        path = os.path.join(folder, "precious.txt")
        with open(path) as file:
            assert file.read() == "the user's own"
        with open(path, "w") as file:
            file.write("overwritten")


main()
