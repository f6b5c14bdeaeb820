"""Element-wise operations, sums and the matrix product, each with its derivative."""

import math
from typing import Any, Callable, List, Optional, Sequence

import numpy as np

from .movement import cast, permute, reshape, take
from .tape import _attach, _record, _saved
from .tensors import (
    DTYPES,
    Tensor,
    _around,
    _at,
    _copied,
    _count,
    _is_floating,
    _recast,
    _result,
    _run,
    _wide,
    detach,
    from_numpy,
    full,
)

_BOOL = DTYPES["bool"]
Rule = Callable[..., Tensor]


def _sum_to(grad: Tensor, shape: Sequence[int]) -> Tensor:
    padded = (1,) * (len(grad._shape) - len(shape)) + tuple(shape)
    axes = [axis for axis, size in enumerate(padded) if size != grad._shape[axis]]
    return reshape(reduce_sum(grad, axes, True) if axes else grad, shape)


def broadcast_to(x: Tensor, shape: Sequence[int]) -> Tensor:
    before, result = x._shape, x
    sizes = [1] * (len(shape) - len(before)) + list(before)
    if _count(before) == 1 and 0 not in shape:  # One step, whatever the rank.
        sizes = list(shape)
        result = _result(
            _run("expand", {"X": _wide(x)}, expand_times=[_count(shape)]), shape, x._dtype
        )
    for axis in reversed(range(len(shape))):
        if sizes[axis] != shape[axis] and 0 not in shape:
            inputs = {"X": _wide(result, *_around(sizes, axis))}
            sizes[axis] = shape[axis]
            result = _result(
                _run("expand", inputs, expand_times=[1, sizes[axis], 1]), sizes, x._dtype
            )
    result = Tensor(None if 0 in shape else result._data, shape, x._dtype)
    return _record(result, x, lambda grad: _sum_to(grad, before))


def _like(x: Tensor, value: Any) -> Tensor:
    return full((), value, x._dtype)


def _common_shape(*shapes: Sequence[int]) -> Sequence[int]:
    if all(not shape or shape == shapes[0] for shape in shapes):
        return shapes[0]
    try:
        return np.broadcast(*[np.empty(shape, []) for shape in shapes]).shape
    except ValueError:
        raise RuntimeError(f"shapes {shapes} cannot be broadcast") from None


def _flat_operands(shape: Sequence[int], *tensors: Tensor) -> List[Any]:
    # Paddle's own broadcasting is partial, and silently wrong in comparisons.
    return [_wide(x if x._shape == shape else broadcast_to(detach(x), shape)) for x in tensors]


def _binary(op: str, *rules: Rule, dtype: Optional[Any] = None) -> Rule:
    """Each rule takes the gradient, `x` and `y`."""

    def apply(x: Tensor, y: Tensor) -> Tensor:
        shape, result_dtype = (
            _common_shape(x._shape, y._shape),
            x._dtype if dtype is None else dtype,
        )
        if 0 in shape:
            result = Tensor(None, shape, result_dtype)
        else:
            single = x._shape == shape and _count(y._shape) == 1
            left, right = (_wide(x), _wide(y)) if single else _flat_operands(shape, x, y)
            result = _result(_run(op, {"X": left, "Y": right}), shape, result_dtype)
        if not rules or (x._vertex is None and y._vertex is None):
            return result
        x, y = _saved(x), _saved(y)
        return _record(
            result,
            *(x, lambda grad: _sum_to(rules[0](grad, x, y), x._shape)),
            *(y, lambda grad: _sum_to(rules[1](grad, x, y), y._shape)),
        )

    return apply


def _unary(op: str, slope: Rule) -> Rule:
    def apply(x: Tensor) -> Tensor:
        data = x._data
        if data is not None:
            # The float32 kernels are approximations that miss infinities.
            operand = _wide(x) if op == "abs" else _recast(_at(x), DTYPES["float64"])
            data = _recast(_run(op, {"X": operand}), x._dtype)
        x = _saved(x)
        if x._vertex is not None and op in ("exp", "sqrt", "tanh"):
            x = _attach(_copied(x), x._vertex)  # PyTorch saves the result, so `x` may change.
        return _record(Tensor(data, x._shape, x._dtype), x, lambda grad: multiply(grad, slope(x)))

    return apply


def _negated(x: Tensor) -> Tensor:
    return multiply(x, _like(x, -1))


def _reciprocal(x: Tensor) -> Tensor:
    return divide(_like(x, 1), x)


def _square(x: Tensor) -> Tensor:
    return multiply(x, x)


def _sign(x: Tensor) -> Tensor:
    zero = _like(x, 0)
    return subtract(cast(less(zero, x), x._dtype), cast(less(x, zero), x._dtype))


add = _binary("elementwise_add", lambda g, x, y: g, lambda g, x, y: g)
subtract = _binary("elementwise_sub", lambda g, x, y: g, lambda g, x, y: _negated(g))
multiply: Rule = _binary(
    "elementwise_mul", lambda g, x, y: multiply(g, y), lambda g, x, y: multiply(g, x)
)
divide: Rule = _binary(
    "elementwise_div",
    lambda g, x, y: divide(g, y),
    lambda g, x, y: _negated(multiply(g, divide(divide(x, y), y))),
)
power: Rule = _binary(
    "elementwise_pow",
    lambda g, x, y: multiply(g, multiply(y, power(x, subtract(y, _like(y, 1))))),
    lambda g, x, y: multiply(g, multiply(power(x, y), log(x))),
)
less = _binary("less_than", dtype=_BOOL)
less_equal = _binary("less_equal", dtype=_BOOL)
_truncating_divide = _binary("elementwise_floordiv")

absolute = _unary("abs", _sign)
floor = _unary("floor", lambda x: _like(x, 0))
exp: Rule = _unary("exp", lambda x: exp(x))
log: Rule = _unary("log", _reciprocal)
sqrt: Rule = _unary("sqrt", lambda x: divide(_like(x, 0.5), sqrt(x)))
sin: Rule = _unary("sin", lambda x: cos(x))
cos: Rule = _unary("cos", lambda x: _negated(sin(x)))
atan = _unary("atan", lambda x: _reciprocal(add(_square(x), _like(x, 1))))
tanh: Rule = _unary("tanh", lambda x: subtract(_like(x, 1), _square(tanh(x))))
erf = _unary("erf", lambda x: multiply(exp(_negated(_square(x))), _like(x, 2 / math.sqrt(math.pi))))


def _logical(op: str, *masks: Tensor) -> Tensor:
    shape = _common_shape(*[mask._shape for mask in masks])
    if 0 in shape:
        return Tensor(None, shape, _BOOL)
    flat = [_at(mask if mask._shape == shape else broadcast_to(mask, shape)) for mask in masks]
    return Tensor(_run(op, dict(zip("XY", flat))), shape, _BOOL)


def equal(x: Tensor, y: Tensor) -> Tensor:
    # Paddle's own takes floats within 1e-8 for equal.
    return _logical("logical_and", less_equal(x, y), less_equal(y, x))


def floor_divide(x: Tensor, y: Tensor) -> Tensor:
    quotient, zero = _truncating_divide(x, y), _like(x, 0)
    rest = subtract(x, multiply(quotient, y))
    rounded_up = where(less(y, zero), less(zero, rest), less(rest, zero))
    return subtract(quotient, cast(rounded_up, x._dtype))


def bitwise_and(x: Tensor, y: Tensor) -> Tensor:
    if x._dtype is _BOOL:
        return _logical("logical_and", x, y)
    # There is no such kernel, so the digits are taken one at a time.
    dtype, wide = x._dtype, DTYPES["int64"]
    x, y = (each if dtype is wide else cast(each, wide) for each in (x, y))
    two, result = _like(x, 2), _like(x, 0)
    digits = 63 if dtype is wide else 31
    for digit in range(digits):
        halves = floor_divide(x, two), floor_divide(y, two)
        bits = [subtract(each, multiply(half, two)) for each, half in zip((x, y), halves)]
        result = add(result, multiply(multiply(*bits), _like(x, 1 << digit)))
        x, y = halves
    result = add(result, multiply(multiply(x, y), _like(x, -(1 << digits))))
    return result if dtype is wide else cast(result, dtype)


def bitwise_or(x: Tensor, y: Tensor) -> Tensor:
    if x._dtype is _BOOL:
        return _logical("logical_or", x, y)
    return subtract(add(x, y), bitwise_and(x, y))


def bitwise_xor(x: Tensor, y: Tensor) -> Tensor:
    return subtract(bitwise_or(x, y), bitwise_and(x, y))


def bitwise_not(x: Tensor) -> Tensor:
    return _logical("logical_not", x) if x._dtype is _BOOL else subtract(_like(x, -1), x)


def where(condition: Tensor, x: Tensor, y: Tensor) -> Tensor:
    shape = _common_shape(condition._shape, x._shape, y._shape)
    if 0 in shape:
        result = Tensor(None, shape, x._dtype)
    else:
        left, right = _flat_operands(shape, x, y)
        inputs = {"Condition": _at(broadcast_to(condition, shape)), "X": left, "Y": right}
        result = _result(_run("where", inputs), shape, x._dtype)
    condition, x_shape, y_shape = _saved(condition), x._shape, y._shape
    return _record(
        result,
        *(x, lambda grad: _sum_to(where(condition, grad, _like(grad, 0)), x_shape)),
        *(y, lambda grad: _sum_to(where(condition, _like(grad, 0), grad), y_shape)),
    )


def _kept(shape: Sequence[int], axes: Sequence[int]) -> List[int]:
    return [1 if axis in axes else size for axis, size in enumerate(shape)]


def _reduced(op: str, x: Tensor, axes: Sequence[int], keep: bool) -> Tensor:
    others = [axis for axis in range(len(x._shape)) if axis not in axes]
    shape = _kept(x._shape, axes) if keep else [x._shape[axis] for axis in others]
    if x._data is None:
        return full(shape, 0, x._dtype)
    rows = permute(detach(x), [*others, *(axis for axis in sorted(axes) if x._shape)])
    inputs = {"X": _wide(rows, _count(shape), _count(x._shape) // _count(shape))}
    return _result(_run(op, inputs, dim=[1], keep_dim=False), shape, x._dtype)


def reduce_sum(x: Tensor, axes: Sequence[int], keep: bool) -> Tensor:
    shape = x._shape
    result = _reduced("reduce_sum", x, axes, keep)
    return _record(result, x, lambda grad: broadcast_to(reshape(grad, _kept(shape, axes)), shape))


def reduce_max(x: Tensor, axes: Sequence[int], keep: bool) -> Tensor:
    result = _reduced("reduce_max", x, axes, keep)
    if not _is_floating(x._dtype):
        return result
    has_nan = reduce_sum(bitwise_not(less_equal(x, x)), axes, keep)
    result = where(has_nan, _like(x, math.nan), result)
    x, largest = _saved(x), reshape(detach(result), _kept(x._shape, axes))

    def shared(grad: Tensor) -> Tensor:
        ties = cast(equal(x, largest), x._dtype)
        return multiply(divide(reshape(grad, largest._shape), reduce_sum(ties, axes, True)), ties)

    return _record(result, x, shared)


def cumsum(x: Tensor, axis: int) -> Tensor:
    data = (
        None
        if x._data is None
        else _run("cumsum", {"X": _wide(x, *_around(x._shape, axis))}, axis=1)
    )
    result = Tensor(None, x._shape, x._dtype) if data is None else _result(data, x._shape, x._dtype)

    def from_the_end(grad: Tensor) -> Tensor:
        backwards = from_numpy(np.arange(grad._shape[axis], dtype="int64")[::-1])
        return take(cumsum(take(grad, axis, backwards), axis), axis, backwards)

    return _record(result, x, from_the_end)


def _swapped(x: Tensor) -> Tensor:
    rank = len(x._shape)
    return permute(x, [*range(rank - 2), rank - 1, rank - 2])


def matmul(x: Tensor, y: Tensor) -> Tensor:
    batch = _common_shape(x._shape[:-2], y._shape[:-2])
    (rows, inner), columns = x._shape[-2:], y._shape[-1]
    if inner != y._shape[-2]:
        raise RuntimeError(f"shapes {x._shape} and {y._shape} cannot be multiplied")
    if not _is_floating(x._dtype) or x._data is None or y._data is None:
        left, right = reshape(x, (*x._shape, 1)), reshape(y, (*y._shape[:-2], 1, inner, columns))
        return reduce_sum(multiply(left, right), [len(batch) + 1], False)
    left, right = (
        _wide(
            broadcast_to(detach(each), (*batch, *each._shape[-2:])),
            _count(batch),
            *each._shape[-2:],
        )
        for each in (x, y)
    )
    result = _result(_run("matmul", {"X": left, "Y": right}), (*batch, rows, columns), x._dtype)
    x, y = _saved(x), _saved(y)
    return _record(
        result,
        *(x, lambda grad: _sum_to(matmul(grad, _swapped(y)), x._shape)),
        *(y, lambda grad: _sum_to(matmul(_swapped(x), grad), y._shape)),
    )
