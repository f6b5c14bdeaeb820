"""What every random program starts with. This file is converted along with them."""

import copy  # noqa: F401
import operator  # noqa: F401
import pickle  # noqa: F401

import numpy as np
import torch
import torch.nn as nn  # noqa: F401
import torch.nn.functional as F  # noqa: F401


def numbers(shape, key):
    """Small values without a pattern, which float32 holds exactly."""
    count = int(np.prod(shape))
    return ((np.arange(count) * (2 * key + 3) + key) % 23 / 8 - 1.3125).astype("f4").reshape(shape)


def values(x):
    x = x.detach()
    flat = torch.view_as_real(x.clone()) if x.is_complex() else x
    return [list(flat.size()), np.array(flat.tolist(), "f8").reshape(-1).tolist()]


def observe(variables):
    """All that a program has left behind, by name."""
    seen = {}
    for name, x in variables.items():
        if name[0] == "a":
            seen[name] = [list(x.shape), x.astype("f8").reshape(-1).tolist()]
        elif name[0] == "h":
            seen[name] = [values(grad) for grad in x]
        elif name[0] == "t":
            seen[name] = values(x)
            seen[name + ".requires_grad"] = x.requires_grad
            if x.retains_grad or (x.requires_grad and x.is_leaf):
                seen[name + ".grad"] = None if x.grad is None else values(x.grad)
    return seen
