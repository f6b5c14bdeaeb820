"""Comparisons, logic on masks and bits, and choosing by a mask."""

from typing import Any, Callable

from .. import _backend as B
from .._core import dtypes
from .._core.arguments import is_tensor
from .._core.operations import operation
from .._core.promotion import as_bool, as_operand, cast, promote, result_type


def _compare(primitive: Callable[..., Any], x: Any, y: Any) -> B.Tensor:
    return primitive(*promote(x, y))


@operation(method=True, in_place=True)
def eq(input: Any, other: Any) -> B.Tensor:
    return _compare(B.equal, input, other)


@operation(method=True, in_place=True)
def ne(input: Any, other: Any) -> B.Tensor:
    return B.bitwise_not(_compare(B.equal, input, other))


@operation(method=True, in_place=True)
def lt(input: Any, other: Any) -> B.Tensor:
    return _compare(B.less, input, other)


@operation(method=True, in_place=True)
def le(input: Any, other: Any) -> B.Tensor:
    return _compare(B.less_equal, input, other)


@operation(method=True, in_place=True)
def gt(input: Any, other: Any) -> B.Tensor:
    return _compare(B.less, other, input)


@operation(method=True, in_place=True)
def ge(input: Any, other: Any) -> B.Tensor:
    return _compare(B.less_equal, other, input)


not_equal = ne
less = lt
less_equal = le
greater = gt
greater_equal = ge


def _on_bits(primitive: Callable[..., Any], *operands: Any) -> B.Tensor:
    if dtypes.traits(result_type(*operands)).kind > dtypes.INTEGER:
        raise TypeError("bitwise operations take integer and bool tensors only")
    return primitive(*promote(*operands))


@operation(method=True, in_place=True)
def bitwise_and(input: Any, other: Any) -> B.Tensor:
    return _on_bits(B.bitwise_and, input, other)


@operation(method=True, in_place=True)
def bitwise_or(input: Any, other: Any) -> B.Tensor:
    return _on_bits(B.bitwise_or, input, other)


@operation(method=True, in_place=True)
def bitwise_xor(input: Any, other: Any) -> B.Tensor:
    return _on_bits(B.bitwise_xor, input, other)


@operation(method=True, in_place=True)
def bitwise_not(input: B.Tensor) -> B.Tensor:
    return _on_bits(B.bitwise_not, input)


def _shift(x: B.Tensor, count: B.Tensor, left: bool) -> B.Tensor:
    dtype = B.dtype(x)
    x, count = cast(x, dtypes.int64), cast(count, dtypes.int64)

    def constant(value: int) -> B.Tensor:
        return B.full((), value, dtypes.int64, x)

    bits = constant(dtypes.traits(dtype).bits)
    in_range = B.bitwise_and(B.less_equal(constant(0), count), B.less(count, bits))
    # One step for each binary digit of the count.
    shifted = x
    for digit in (1, 2, 4, 8, 16, 32):
        moved = (B.multiply if left else B.floor_divide)(shifted, constant(1 << digit))
        skip = B.equal(B.bitwise_and(count, constant(digit)), constant(0))
        shifted = B.where(skip, shifted, moved)
    beyond = constant(0) if left else B.where(B.less(x, constant(0)), constant(-1), constant(0))
    return cast(B.where(in_range, shifted, beyond), dtype)


@operation(method=True, in_place=True)
def bitwise_left_shift(input: Any, other: Any) -> B.Tensor:
    return _on_bits(lambda x, count: _shift(x, count, True), input, other)


@operation(method=True, in_place=True)
def bitwise_right_shift(input: Any, other: Any) -> B.Tensor:
    return _on_bits(lambda x, count: _shift(x, count, False), input, other)


@operation(method=True, in_place=True)
def logical_and(input: B.Tensor, other: B.Tensor) -> B.Tensor:
    return B.bitwise_and(as_bool(input), as_bool(other))


@operation(method=True, in_place=True)
def logical_or(input: B.Tensor, other: B.Tensor) -> B.Tensor:
    return B.bitwise_or(as_bool(input), as_bool(other))


@operation(method=True, in_place=True)
def logical_xor(input: B.Tensor, other: B.Tensor) -> B.Tensor:
    return B.bitwise_xor(as_bool(input), as_bool(other))


@operation(method=True, in_place=True)
def logical_not(input: B.Tensor) -> B.Tensor:
    return B.bitwise_not(as_bool(input))


def _mask(x: B.Tensor) -> B.Tensor:
    if not is_tensor(x) or not (B.dtype(x) is dtypes.bool_ or B.dtype(x) is dtypes.uint8):
        raise RuntimeError("expected the mask to be a boolean tensor")
    return as_bool(x)


@operation
def where(condition: B.Tensor, input: Any = None, other: Any = None) -> Any:
    if input is None and other is None:
        from .gathering import nonzero

        return nonzero(condition, as_tuple=True)
    return B.where(_mask(condition), *promote(input, other))


@operation(method=True, in_place=True)
def masked_fill(input: B.Tensor, mask: B.Tensor, value: Any) -> B.Tensor:
    if is_tensor(value) and B.ndim(value):
        raise RuntimeError("masked_fill only supports a 0-dimensional value tensor")
    return B.where(_mask(mask), as_operand(value, B.dtype(input), input), input)
