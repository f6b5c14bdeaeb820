"""Runs a program on PyTorch, one line at a time, and rejects what has no defined answer."""

import re
import warnings
from pathlib import Path

import numpy as np
import torch

PRELUDE = Path(__file__).with_name("prelude.py").read_text()
_GLOBALS = {}
exec(PRELUDE, _GLOBALS)
_LARGEST = 500  # Beyond this, rounding could be taken for a difference.


class Rejected(Exception):
    pass


def _bytes(x):
    return torch.empty(0, dtype=torch.uint8).set_(x.untyped_storage()).numpy().tobytes()


class Run:
    """Variables are named by kind: t1 is a tensor, a1 an array, o1 an optimizer, h1 a list."""

    def __init__(self, lines=()):
        self.lines, self.scope = [], dict(_GLOBALS)
        for line in lines:
            self.execute(line)

    def variables(self, kinds="taoh"):
        named = self.scope.items()
        return {name: x for name, x in named if name[0] in kinds and name[1:].isdigit()}

    def execute(self, line):
        before = [(x, x.data_ptr(), _bytes(x)) for x in self.variables("t").values()]
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("error")
                exec(line, self.scope)
                for x, address, content in before:
                    # PyTorch misses a write through `.data` or NumPy into what a graph has saved,
                    # and computes a gradient of nothing in particular. This makes it object.
                    if address != x.data_ptr() or content != _bytes(x):
                        torch.autograd.graph.increment_version(x)
                self._check()
        except Exception as error:
            made = re.match(r"([ta]\d+) = (?!torch.autograd)", line)
            if made:
                self.scope.pop(made[1], None)
            else:  # The line may have done half of its work.
                self.__init__(self.lines)
            raise Rejected(line) from error
        self.lines.append(line)

    def _check(self):
        for x in self.variables("t").values():
            x.grad_fn  # noqa: B018  Raises for a view whose history PyTorch cannot rebuild.
            for each in (x, x.grad if x.is_leaf else None):
                if each is not None and not np.all(np.abs(each.detach().numpy()) < _LARGEST):
                    raise ValueError("too large")

    def observed(self):
        return _GLOBALS["observe"](self.variables())
