"""Says whether mutants change their subjects' results on plain PyTorch. It uses nothing of verify.

Reads [[original, mutant], ...] as JSON, and prints "same", "differs" or "raises" for each.
"""

import contextlib
import functools
import io
import json
import os
import re
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import torch

# About a hundred units of float32's rounding, relative to a tensor's largest value.
ROUNDING = 1e-5
NUMBER = re.compile(r"-?\d+\.?\d*(?:e[-+]?\d+)?")


def model_results(build):
    model = build()
    found = [{name: value.clone() for name, value in model.state_dict().items()}]
    for training in (False, True):
        for scale in (1, 0.01, 10, 100):
            torch.manual_seed(1)
            x = (torch.randn(6, 8) * scale).requires_grad_()
            model.train(training).zero_grad()
            outputs = model(x * 1)
            outputs = outputs if isinstance(outputs, tuple) else (outputs,)
            weighted = (y * torch.arange(y.numel()).cos().view(y.shape) for y in outputs)
            sum(y.sum() for y in weighted).backward()
            buffers = [buffer.clone() for buffer in model.buffers()]
            found += [outputs, x.grad, [p.grad for p in model.parameters()], buffers]
    return found


def read(path):
    if path.suffix == ".pt":
        return torch.load(path)
    return np.load(path) if path.suffix == ".npy" else path.read_text()


def results(source):
    torch.manual_seed(0)
    np.random.seed(0)
    names, printed, home = {"__name__": "__main__"}, io.StringIO(), os.getcwd()
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(printed):
        os.chdir(folder)
        try:
            exec(source, names)
            if "Net" in names:
                return model_results(names["Net"])
            return [printed.getvalue(), {path.name: read(path) for path in Path().iterdir()}]
        finally:
            os.chdir(home)


def differ(one, other):
    if type(one) is not type(other) and not {type(one), type(other)} <= {int, float}:
        return True
    if isinstance(one, dict):
        return one.keys() != other.keys() or any(differ(one[key], other[key]) for key in one)
    if isinstance(one, list | tuple):
        return len(one) != len(other) or any(map(differ, one, other))
    if isinstance(one, str):
        numbers = ([float(n) for n in NUMBER.findall(text)] for text in (one, other))
        return NUMBER.sub("", one) != NUMBER.sub("", other) or differ(*numbers)
    if one is None:
        return False
    one, other = (torch.as_tensor(each).detach().double() for each in (one, other))
    largest = float(one.nan_to_num(0, 0, 0).abs().max()) if one.numel() else 0
    return one.shape != other.shape or not torch.allclose(other, one, 0, ROUNDING * largest, True)


def main():
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    expected = functools.cache(results)
    for original, mutant in json.load(sys.stdin):
        right = expected(original)
        try:
            actual = results(mutant)
        except Exception:
            print("raises", flush=True)
        else:
            print("differs" if differ(right, actual) else "same", flush=True)


if __name__ == "__main__":
    main()
