"""Tensors of another class, and tensors that take no memory."""

from typing import Any, Sequence

import paddle

NATIVE_CALLERS = ("paddle.",)
TENSOR_STATE = frozenset({"_alias", "_gradient_of", "_retained"})


def as_class(x: Any, cls: Any) -> Any:
    handle = paddle.Tensor.__new__(cls)
    paddle.Tensor.__init__(handle)
    handle.reconstruct_from_(x)
    return handle


def reserve(shape: Sequence[int], dtype: Any) -> Any:
    return paddle._C_ops.empty(list(shape), dtype, paddle.CPUPlace())
