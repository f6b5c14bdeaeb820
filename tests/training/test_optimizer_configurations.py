"""Every configuration that PyTorch tests its own optimizers with.

TORCHFERRY_OPTIMIZER_STEPS=100 makes a longer run. Muon works in bfloat16, so in one that long, a
value that rounds the other way may take it past the tolerance.
"""

import functools
import os

import pytest
import torch
from porting import assert_same, run_both
from torch.testing._internal.common_optimizers import optim_db

STEPS = int(os.environ.get("TORCHFERRY_OPTIMIZER_STEPS", 10))
PRELUDE = f"""
import numpy as np
import torch
from torch import tensor

def train(name, options):
    random = np.random.RandomState(0)
    shapes = [(4, 3), (2, 5) if name == "Muon" else (5,)]
    starts, goals = ([tensor(random.randn(*s).astype("float32")) for s in shapes] for _ in "ab")
    params = [torch.nn.Parameter(start) for start in starts]
    optimizer = getattr(torch.optim, name)(params, **options)

    def closure():
        for p, goal in zip(params, goals):
            p.grad = p.detach() * 0.5 - goal + noise
        if name == "LBFGS":
            return sum(p.grad.pow(2).sum() for p in params)

    for _ in range(1 if name == "LBFGS" else {STEPS}):
        noise = float(random.randn())
        optimizer.step(closure)
    state = optimizer.state_dict()
    return params, state["param_groups"], None if name == "LBFGS" else state["state"]
"""
# The port has no sparse gradients.
INFOS = {
    info.optim_cls.__name__: info
    for info in optim_db
    if info.optim_cls is not torch.optim.SparseAdam
}


@functools.cache
def results(target):
    cases = {
        name: "result = {"
        + ", ".join(
            f"'{n} {each.desc}': train({name!r}, {each.kwargs!r})"
            for n, each in enumerate(info.optim_inputs_func(device="cpu"))
        )
        + "}"
        for name, info in INFOS.items()
    }
    return run_both(cases, target, prelude=PRELUDE)


@pytest.mark.parametrize("name", INFOS)
def test_parameters_and_state_match(target, name):
    assert_same(*results(target)[name], atol=1e-5)
