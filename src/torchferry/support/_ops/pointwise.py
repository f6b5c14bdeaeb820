"""Everyday functions of each element: signs, rounding, bounds, roots and exponentials."""

from typing import Any, Optional

import numpy as np

from .. import _backend as B
from .._core import dtypes
from .._core.arguments import is_tensor
from .._core.kernels import kernel
from .._core.operations import operation
from .._core.promotion import (
    as_operand,
    cast,
    computed_in_float32,
    floating,
    promote,
    promote_to_floating,
    result_type,
)
from .shorthand import (
    INF,
    choose,
    filled_like,
    is_differentiated,
    is_floating,
    is_inexact,
    require_inexact,
    require_real,
    with_gradient_of,
)


@operation(method=True, in_place=True)
def abs(input: B.Tensor) -> B.Tensor:
    return B.absolute(input)


@operation(method=True, in_place=True, autocast="float32 on cuda")
def exp(input: B.Tensor) -> B.Tensor:
    return B.exp(floating(input))


@operation(method=True, in_place=True, autocast="float32 on cuda")
def log(input: B.Tensor) -> B.Tensor:
    return B.log(floating(input))


@operation(method=True, in_place=True)
def sqrt(input: B.Tensor) -> B.Tensor:
    return B.sqrt(floating(input))


@operation(method=True, in_place=True)
def tanh(input: B.Tensor) -> B.Tensor:
    return B.tanh(floating(input))


@operation(method=True, in_place=True)
def erf(input: B.Tensor) -> B.Tensor:
    return B.erf(floating(input))


@operation(method=True, in_place=True)
def square(input: B.Tensor) -> B.Tensor:
    x = cast(input, dtypes.int64) if B.dtype(input) is dtypes.bool_ else input
    return B.multiply(x, x)


@operation(method=True, in_place=True, autocast="float32 on cuda")
def reciprocal(input: B.Tensor) -> B.Tensor:
    return B.divide(*promote_to_floating(1, input))


@kernel
@computed_in_float32
def _rsqrt(x: B.Tensor) -> B.Tensor:
    return 1 / B.sqrt(x)


@operation(method=True, in_place=True, autocast="float32 on cuda")
def rsqrt(input: B.Tensor) -> B.Tensor:
    return _rsqrt(floating(input))


@kernel
@computed_in_float32
def _sigmoid(x: B.Tensor) -> B.Tensor:
    if not is_floating(x):
        return 1 / (B.exp(-x) + 1)
    negative = x < 0
    small = B.exp(B.where(negative, x, -x))
    return choose(negative, small, 1) / (small + 1)


@operation(method=True, in_place=True)
def sigmoid(input: B.Tensor) -> B.Tensor:
    return _sigmoid(floating(input))


def _as_step(value: B.Tensor, *inputs: B.Tensor) -> B.Tensor:
    """A step function of `inputs` stays in the graph, and passes back zeros."""
    for x in filter(is_differentiated, inputs):
        value = B.where(B.full((), True, dtypes.bool_, value), value, cast(x, B.dtype(value)))
    return value


@operation(method=True, in_place=True)
def sign(input: B.Tensor) -> B.Tensor:
    require_real("sign", input)
    if B.dtype(input) is dtypes.bool_:
        return B.clone(input)
    return _as_step(cast(input > 0, B.dtype(input)) - cast(input < 0, B.dtype(input)), input)


@operation(method=True)
def signbit(input: B.Tensor) -> B.Tensor:
    x = B.detach(input)
    return (x < 0) | (1 / x < 0) if is_floating(x) else x < 0


@operation(method=True, in_place=True)
def copysign(input: B.Tensor, other: Any) -> B.Tensor:
    x, y = promote_to_floating(input, other)
    size = B.absolute(x)
    return _as_step(B.where(signbit(y), size * -1, size), y)


@operation(method=True, in_place=True)
def floor(input: B.Tensor) -> B.Tensor:
    return B.floor(input) if is_inexact(input) else B.clone(input)


@operation(method=True, in_place=True)
def ceil(input: B.Tensor) -> B.Tensor:
    return -B.floor(-input) if is_inexact(input) else B.clone(input)


@operation(method=True, in_place=True)
def trunc(input: B.Tensor) -> B.Tensor:
    return B.where(input < 0, ceil(input), floor(input)) if is_inexact(input) else B.clone(input)


@operation(method=True, in_place=True)
def frac(input: B.Tensor) -> B.Tensor:
    require_inexact("frac", input)
    return input - trunc(B.detach(input))


@kernel
def _round_half_even(x: B.Tensor) -> B.Tensor:
    below = B.floor(x)
    rest, is_odd = x - below, B.floor(below * 0.5) * 2 != below
    return B.where((rest > 0.5) | ((rest == 0.5) & is_odd), below + 1, below)


@computed_in_float32
def _round_to(x: B.Tensor, decimals: int) -> B.Tensor:
    scale = B.full((), 10.0 ** max(decimals, -decimals), B.dtype(x), x)
    if decimals < 0:
        return _round_half_even(x / scale) * scale
    return _round_half_even(x * scale) / scale


@operation(method=True, in_place=True)
def round(input: B.Tensor, *, decimals: int = 0) -> B.Tensor:
    if decimals:
        require_inexact("round with decimals", input)
        return _round_to(input, decimals)
    return _round_half_even(input) if is_inexact(input) else B.clone(input)


@operation(method=True)
def isnan(input: B.Tensor) -> B.Tensor:
    return ~B.equal(input, input)


@operation(method=True)
def isinf(input: B.Tensor) -> B.Tensor:
    return B.absolute(B.detach(input)) == INF if is_inexact(input) else isnan(input)


@operation(method=True)
def isfinite(input: B.Tensor) -> B.Tensor:
    return B.absolute(B.detach(input)) < INF if is_inexact(input) else B.equal(input, input)


@operation(method=True)
def isposinf(input: B.Tensor) -> B.Tensor:
    return isinf(input) & (input > 0)


@operation(method=True)
def isneginf(input: B.Tensor) -> B.Tensor:
    return isinf(input) & (input < 0)


def _largest_finite(dtype: B.DType) -> float:
    if dtype is dtypes.bfloat16:
        return (2 - 2.0**-7) * 2.0**127
    return float(np.finfo(dtypes.to_numpy(dtype)).max)


@operation(method=True, in_place=True)
def nan_to_num(
    input: B.Tensor,
    nan: Optional[float] = 0.0,
    posinf: Optional[float] = None,
    neginf: Optional[float] = None,
) -> B.Tensor:
    if not is_inexact(input):
        return B.clone(input)
    largest = _largest_finite(B.dtype(input))
    x = choose(isnan(input), nan or 0.0, input)
    x = choose(isposinf(input), largest if posinf is None else posinf, x)
    return choose(isneginf(input), -largest if neginf is None else neginf, x)


def _pick(first_wins: B.Tensor, x: B.Tensor, y: B.Tensor) -> B.Tensor:
    """NaN wins, and a tie shares the gradient."""
    if not is_inexact(x):
        return B.where(first_wins, x, y)
    result = B.where(first_wins | isnan(x), x, y)
    if not is_differentiated(x, y):
        return result
    return B.where(x == y, with_gradient_of(result, x * 0.5 + y * 0.5), result)


@kernel
def _maximum(x: B.Tensor, y: B.Tensor) -> B.Tensor:
    return _pick(B.less(y, x), x, y)


@kernel
def _minimum(x: B.Tensor, y: B.Tensor) -> B.Tensor:
    return _pick(B.less(x, y), x, y)


@operation(method=True)
def maximum(input: B.Tensor, other: B.Tensor) -> B.Tensor:
    return _maximum(*promote(input, other))


@operation(method=True)
def minimum(input: B.Tensor, other: B.Tensor) -> B.Tensor:
    return _minimum(*promote(input, other))


@operation(method=True)
def fmax(input: B.Tensor, other: B.Tensor) -> B.Tensor:
    x, y = promote(input, other)
    return B.where((x >= y) | isnan(y), x, y)


@operation(method=True)
def fmin(input: B.Tensor, other: B.Tensor) -> B.Tensor:
    x, y = promote(input, other)
    return B.where((x <= y) | isnan(y), x, y)


def _bounded(x: B.Tensor, low: Any, high: Any) -> B.Tensor:
    if low is not None:
        x = B.where((x < low) | isnan(low), low, x)
    return x if high is None else B.where((x > high) | isnan(high), high, x)


@kernel
def _clamp_to_numbers(x: B.Tensor, low: Any, high: Any) -> B.Tensor:
    return _bounded(x, *[b if b is None else as_operand(b, B.dtype(x), x) for b in (low, high)])


@operation(method=True, in_place=True)
def clamp(input: B.Tensor, min: Any = None, max: Any = None) -> B.Tensor:
    bounds = [bound for bound in (min, max) if bound is not None]
    if not bounds:
        raise RuntimeError("torch.clamp: At least one of 'min' or 'max' must not be None")
    require_real("clamp", input)
    dtype = result_type(input, *bounds)
    if not (is_tensor(min) or is_tensor(max)):
        return _clamp_to_numbers(cast(input, dtype), min, max)
    low, high = (None if bound is None else as_operand(bound, dtype, input) for bound in (min, max))
    return _bounded(as_operand(input, dtype, input), low, high)


@operation(method=True, in_place=True)
def clamp_min(input: B.Tensor, min: Any) -> B.Tensor:
    return clamp(input, min)


@operation(method=True, in_place=True)
def clamp_max(input: B.Tensor, max: Any) -> B.Tensor:
    return clamp(input, None, max)


@operation(method=True, in_place=True)
def heaviside(input: B.Tensor, values: B.Tensor) -> B.Tensor:
    x, at_zero = promote(input, values)
    return B.where(x == 0, at_zero, choose(x > 0, filled_like(x, 1), 0))


@computed_in_float32
def _lerp(start: B.Tensor, end: B.Tensor, weight: Any) -> B.Tensor:
    # From the nearer end, so that weights of 0 and 1 are exact.
    gap = end - start
    if not is_tensor(weight):
        return start + gap * weight if -0.5 < weight.real < 0.5 else end - gap * (1 - weight)
    return B.where(B.absolute(weight) < 0.5, start + gap * weight, end - gap * (1 - weight))


@operation(method=True, in_place=True)
def lerp(input: B.Tensor, end: B.Tensor, weight: Any) -> B.Tensor:
    require_inexact("lerp", input)
    if is_tensor(weight):
        return _lerp(*promote(input, end, weight))
    return _lerp(*promote(input, end), weight)


@computed_in_float32
def _add_scaled(x: B.Tensor, a: B.Tensor, b: B.Tensor, value: Any, combine: Any) -> B.Tensor:
    unscaled = not is_tensor(value) and value == 1
    return B.add(x, combine(a if unscaled else a * as_operand(value, B.dtype(a), a), b))


def _fused_operands(input: B.Tensor, first: Any, second: Any, third: Any, value: Any) -> Any:
    # Old code passes the factor before the two tensors.
    if third is not None:
        first, second, value = second, third, first
    return (*promote(input, first, second), value)


@operation(method=True, in_place=True, autocast="widest on cuda")
def addcmul(
    input: B.Tensor, tensor1: Any, tensor2: B.Tensor, _last: Any = None, *, value: Any = 1
) -> B.Tensor:
    return _add_scaled(*_fused_operands(input, tensor1, tensor2, _last, value), B.multiply)


@operation(method=True, in_place=True, autocast="widest on cuda")
def addcdiv(
    input: B.Tensor, tensor1: Any, tensor2: B.Tensor, _last: Any = None, *, value: Any = 1
) -> B.Tensor:
    operands = _fused_operands(input, tensor1, tensor2, _last, value)
    require_inexact("addcdiv", operands[0])
    return _add_scaled(*operands, B.divide)


absolute = abs
clip = clamp
fix = trunc
