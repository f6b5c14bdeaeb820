"""Element-wise operations, reductions and the matrix product."""

import math
from typing import Any, Callable, Sequence

import mindspore as ms
import numpy as np

from .coverage import FLOATS, INEXACT, NUMBERS, REALS, any_dtype
from .launching import launcher, op
from .movement import MAX_RANK, broadcast_to, permute, reshape
from .private import static_shape
from .tensors import (
    DIFFERENTIABLE,
    cast,
    detach,
    dtype,
    full,
    is_traced,
    shape,
    to_numpy,
    zeros_in_graph,
)

_INTEGERS = "int32 int64"


def _common_shape(*tensors: Any) -> Sequence[int]:
    try:
        return np.broadcast_shapes(*map(static_shape, tensors))
    except ValueError as error:
        raise RuntimeError(str(error)) from None


def unary(name: str, available: str) -> Callable[..., Any]:
    launch = op(name)

    def apply(x: Any) -> Any:
        return zeros_in_graph(static_shape(x), dtype(x), x) if 0 in static_shape(x) else launch(x)

    apply.__name__ = name
    return any_dtype(available)(apply)


def binary(name: str, available: str) -> Callable[..., Any]:
    launch = op(name)

    def apply(x: Any, y: Any) -> Any:
        if 0 in static_shape(x) or 0 in static_shape(y):
            return zeros_in_graph(_common_shape(x, y), dtype(x), x, y)
        return launch(x, y)

    apply.__name__ = name
    return any_dtype(available)(apply)


def _comparison(name: str, available: str) -> Callable[..., Any]:
    launch = op(name)

    def apply(x: Any, y: Any) -> Any:
        if 0 in static_shape(x) or 0 in static_shape(y):
            return full(_common_shape(x, y), False, ms.bool)
        return launch(detach(x), detach(y))

    apply.__name__ = name
    return any_dtype(available, restore=False)(apply)


def _bitwise(on_masks: str, on_integers: str) -> Callable[..., Any]:
    masks, integers = binary(on_masks, "bool"), binary(on_integers, _INTEGERS)
    return lambda x, y: (masks if dtype(x) is ms.bool else integers)(x, y)


add = binary("Add", NUMBERS)
subtract = binary("Sub", NUMBERS)
multiply = binary("Mul", NUMBERS)
divide = binary("Div", INEXACT)
floor_divide = binary("FloorDiv", _INTEGERS)
power = binary("Pow", INEXACT)
equal = _comparison("Equal", NUMBERS + " bool")
less = _comparison("Less", REALS)
less_equal = _comparison("LessEqual", REALS)
bitwise_and = _bitwise("LogicalAnd", "BitwiseAnd")
bitwise_or = _bitwise("LogicalOr", "BitwiseOr")
bitwise_xor = _bitwise("NotEqual", "BitwiseXor")
floor = unary("Floor", FLOATS)
exp = unary("Exp", INEXACT)
log = unary("Log", INEXACT)
sqrt = unary("Sqrt", INEXACT)
sin = unary("Sin", INEXACT)
cos = unary("Cos", INEXACT)
atan = unary("Atan", FLOATS)
tanh = unary("Tanh", INEXACT)
erf = unary("Erf", FLOATS)
_logical_not, _invert = unary("LogicalNot", "bool"), unary("Invert", _INTEGERS)
_real_absolute = unary("Abs", REALS)
_select = op("Select")


def bitwise_not(x: Any) -> Any:
    return _logical_not(x) if dtype(x) is ms.bool else _invert(x)


def absolute(x: Any) -> Any:
    if dtype(x) is not ms.complex64 and dtype(x) is not ms.complex128:
        return _real_absolute(x)
    if 0 in static_shape(x):
        return zeros_in_graph(shape(x), ms.float32 if dtype(x) is ms.complex64 else ms.float64, x)
    return op("ComplexAbs")(x)


@any_dtype(NUMBERS)
def _choose(x: Any, y: Any, condition: Any) -> Any:
    return _select(condition if dtype(condition) is ms.bool else cast(condition, ms.bool), x, y)


def where(condition: Any, x: Any, y: Any) -> Any:
    if 0 in static_shape(condition) + static_shape(x) + static_shape(y):
        return zeros_in_graph(_common_shape(condition, x, y), dtype(x), x, y)
    return _choose(x, y, condition)


def is_nan(x: Any) -> Any:
    return op("IsNan")(detach(x))


def may_have_nan(x: Any) -> bool:
    """One pass, which spares most tensors the steps that restore a NaN."""
    if id(dtype(x)) not in DIFFERENTIABLE:
        return False
    return is_traced(x) or bool(np.isnan(to_numpy(op("ReduceSum")(detach(x), ()), True)))


def _reduced_shape(x: Any, axes: Sequence[int], keep: bool) -> Sequence[int]:
    sizes = enumerate(static_shape(x))
    return [1 if axis in axes else size for axis, size in sizes if keep or axis not in axes]


@any_dtype(NUMBERS)
def reduce_sum(x: Any, axes: Sequence[int], keep: bool) -> Any:
    if 0 in static_shape(x):
        return zeros_in_graph(_reduced_shape(x, axes, keep), dtype(x), x)
    if len(static_shape(x)) > MAX_RANK:
        kept = [axis for axis in range(len(static_shape(x))) if axis not in axes]
        rows = reshape(permute(x, [*kept, *axes]), (math.prod(_reduced_shape(x, axes, False)), -1))
        return reshape(reduce_sum(rows, [1], False), _reduced_shape(x, axes, keep))
    return op("ReduceSum", bool(keep))(x, tuple(axes))


@any_dtype(REALS)
def reduce_max(x: Any, axes: Sequence[int], keep: bool) -> Any:
    if 0 in static_shape(x):
        return zeros_in_graph(_reduced_shape(x, axes, keep), dtype(x), x)
    largest = op("ReduceMax", bool(keep))(x, tuple(axes))
    if not may_have_nan(x):
        return largest
    has_nan = op("ReduceAny", bool(keep))(is_nan(x), tuple(axes))
    return where(has_nan, full((), float("nan"), dtype(x)), largest)


@any_dtype(REALS, restore=False)
def argmax(x: Any, axis: int) -> Any:
    if 0 in static_shape(x):
        return full(_reduced_shape(x, [axis], False), 0, ms.int64)
    return op("Argmax", axis, ms.int64)(detach(x))


@any_dtype(REALS, restore=False)
def argsort(x: Any, axis: int) -> Any:
    if 0 in static_shape(x):
        return full(static_shape(x), 0, ms.int64)

    def order_of(keys: Any) -> Any:
        return cast(launcher(ms.ops.argsort)(keys, axis), ms.int64)

    x = detach(x)
    if not may_have_nan(x):
        return order_of(x)
    missing, pick = is_nan(x), op("GatherD")
    order = order_of(where(missing, full((), 0, dtype(x)), x))
    return pick(order, axis, order_of(pick(cast(missing, ms.float32), axis, order)))


@any_dtype(NUMBERS)
def cumsum(x: Any, axis: int) -> Any:
    if 0 in static_shape(x):
        return zeros_in_graph(static_shape(x), dtype(x), x)
    return op("CumSum")(x, axis)


@any_dtype(NUMBERS)
def matmul(x: Any, y: Any) -> Any:
    left, right = shape(x), shape(y)
    if 0 in left or 0 in right:
        batch = np.broadcast_shapes(left[:-2], right[:-2])
        return zeros_in_graph((*batch, left[-2], right[-1]), dtype(x), x, y)
    if len(right) == 2:
        if len(left) == 2:
            return op("MatMul")(x, y)
        return reshape(op("MatMul")(reshape(x, (-1, left[-1])), y), (*left[:-1], right[-1]))
    if left[:-2] != right[:-2]:
        rank = max(len(left), len(right))
        left, right = ((1,) * (rank - len(sizes)) + sizes for sizes in (left, right))
        batch = tuple(b if a == 1 else a for a, b in zip(left[:-2], right[:-2]))
        x, y = broadcast_to(x, batch + left[-2:]), broadcast_to(y, batch + right[-2:])
    return op("BatchMatMul")(x, y)
