"""Tensors of another class, and tensors for the `meta` device, which do take memory here."""

from typing import Any, Sequence

from paddle.fluid import core

from .tensors import Tensor, full, rebind

NATIVE_CALLERS = ("paddle.",)
TENSOR_STATE = frozenset({"_alias", "_data", "_dtype", "_grad", "_shape", "_vertex"})


def as_class(x: Tensor, cls: Any) -> Any:
    handle = core.VarBase.__new__(cls)
    Tensor.__init__(handle, x._data, x._shape, x._dtype)
    rebind(handle, x)
    return handle


def reserve(shape: Sequence[int], dtype: Any) -> Tensor:
    return full(shape, 0, dtype)
