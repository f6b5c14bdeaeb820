"""Tensors that keep their gradient though they are not leaves."""

import weakref

from .. import _backend as B

_retaining: "weakref.WeakValueDictionary[int, B.Tensor]" = weakref.WeakValueDictionary()


def retains_grad(x: B.Tensor) -> bool:
    return id(x) in _retaining


def retain(x: B.Tensor) -> None:
    if not B.is_leaf(x) and not retains_grad(x):
        _retaining[id(x)] = x
        B.retain_grad(x)


def rebind(x: B.Tensor, value: B.Tensor) -> None:
    """`B.rebind`. The gradient to keep is that of the new value, while hooks stay with the old."""
    B.rebind(x, value)
    if _retaining.pop(id(x), None) is not None:
        retain(x)
