"""PyTorch's rules for the dtype of a result."""

import functools
from typing import Any, Callable, List, Optional

import numpy as np

from .. import _backend as B
from . import dtypes
from .dtypes import BOOLEAN, COMPLEX, FLOATING, INTEGER, traits


def cast(x: B.Tensor, dtype: B.DType) -> B.Tensor:
    return x if B.dtype(x) is dtype else B.cast(x, dtype)


def promote_types(a: B.DType, b: B.DType) -> B.DType:
    if a is b:
        return a
    if traits(a)[1:] < traits(b)[1:]:
        a, b = b, a
    high, low = traits(a), traits(b)
    if high.kind == COMPLEX and b is dtypes.float64:
        return dtypes.complex128
    if high[1:] == low[1:]:
        return dtypes.int16 if high.kind == INTEGER else dtypes.float32
    return a


def scalar_dtype(value: Any) -> B.DType:
    if isinstance(value, (bool, np.bool_)):
        return dtypes.bool_
    if isinstance(value, (float, np.floating)):
        return dtypes.default()
    if isinstance(value, (complex, np.complexfloating)):
        return dtypes.complex_of(dtypes.default())
    if hasattr(type(value), "__index__") and not isinstance(value, np.ndarray):
        return dtypes.int64
    raise TypeError(f"expected a tensor or a number, but got {type(value).__name__}")


def _prefer(strong: Optional[B.DType], weak: Optional[B.DType]) -> B.DType:
    """The weaker side decides only when it is of a higher kind."""
    if strong is None or weak is None:
        return weak if strong is None else strong
    strong_kind, weak_kind = traits(strong).kind, traits(weak).kind
    if weak_kind <= strong_kind:
        return strong
    return dtypes.complex_of(strong) if strong_kind == FLOATING and weak_kind == COMPLEX else weak


def result_type(*operands: Any) -> B.DType:
    """Tensors with axes outrank 0-d tensors, which outrank numbers."""
    ranks: List[Optional[B.DType]] = [None, None, None]
    for operand in operands:
        if isinstance(operand, B.TENSOR_TYPES):
            rank, dtype = (0 if B.ndim(operand) else 1), B.dtype(operand)
        else:
            rank, dtype = 2, scalar_dtype(operand)
        ranks[rank] = dtype if ranks[rank] is None else promote_types(ranks[rank], dtype)
    return _prefer(ranks[0], _prefer(ranks[1], ranks[2]))


def first_tensor(*operands: Any) -> B.Device:
    """Where the numbers among these operands are to be put."""
    for operand in operands:
        if isinstance(operand, B.TENSOR_TYPES):
            return operand
    return None


def as_operand(value: Any, dtype: B.DType, device: B.Device = None) -> B.Tensor:
    """A tensor or a number, as a tensor of `dtype`."""
    if isinstance(value, B.TENSOR_TYPES):
        return cast(value, dtype)
    return B.full((), value.item() if isinstance(value, np.generic) else value, dtype, device)


def promote(*operands: Any) -> List[B.Tensor]:
    """Tensors and numbers, as tensors of their common dtype."""
    dtype = result_type(*operands)
    beside = first_tensor(*operands)
    return [as_operand(operand, dtype, beside) for operand in operands]


def promote_to_floating(*operands: Any) -> List[B.Tensor]:
    """As `promote`, for operations that turn integers into the default dtype."""
    dtype = result_type(*operands)
    if traits(dtype).kind <= INTEGER:
        dtype = dtypes.default()
    beside = first_tensor(*operands)
    return [as_operand(operand, dtype, beside) for operand in operands]


def floating(x: B.Tensor) -> B.Tensor:
    return B.cast(x, dtypes.default()) if dtypes.kind_of(x) <= INTEGER else x


def as_bool(x: B.Tensor) -> B.Tensor:
    return x if dtypes.kind_of(x) == BOOLEAN else B.cast(x, dtypes.bool_)


def is_narrow_float(dtype: B.DType) -> bool:
    return traits(dtype).kind == FLOATING and traits(dtype).bits < 32


def computed_in_float32(function: Callable[..., Any]) -> Callable[..., Any]:
    """Round half precision once, at the end, as PyTorch's kernels do, not after every step.

    The first argument decides. Takes positional arguments, and returns one tensor.
    """

    def widen(value: Any) -> Any:
        narrow = isinstance(value, B.TENSOR_TYPES) and is_narrow_float(B.dtype(value))
        return B.cast(value, dtypes.float32) if narrow else value

    @functools.wraps(function)
    def run(x: B.Tensor, *rest: Any) -> Any:
        if not is_narrow_float(B.dtype(x)):
            return function(x, *rest)
        return cast(function(widen(x), *map(widen, rest)), B.dtype(x))

    return run
