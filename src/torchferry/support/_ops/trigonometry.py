"""Circular and hyperbolic functions."""

import math
from typing import Any

from .. import _backend as B
from .._core.kernels import kernel
from .._core.operations import operation
from .._core.promotion import computed_in_float32, floating, promote_to_floating
from .exponentials import expm1, log1p
from .pointwise import isinf, round, sign, signbit
from .shorthand import INF, choose, require_real


def _of_floating(function: Any) -> Any:
    def promoted(input: B.Tensor) -> B.Tensor:
        return function(floating(input))

    return promoted


def _odd(function: Any, x: B.Tensor) -> B.Tensor:
    """An odd function, from its right half. `abs` would lose the gradient at zero."""
    direction = choose(x < 0, -1, B.full((), 1, B.dtype(x), x))
    return function(x * direction) * direction


@kernel
@computed_in_float32
def _tan(x: B.Tensor) -> B.Tensor:
    return B.sin(x) / B.cos(x)


@kernel
@computed_in_float32
def _asin(x: B.Tensor) -> B.Tensor:
    return B.atan(x / (B.sqrt((1 - x) * (1 + x)) + 1)) * 2


@kernel
@computed_in_float32
def _acos(x: B.Tensor) -> B.Tensor:
    return _atan2(B.sqrt((1 - x) * (1 + x)), x)


@kernel
@computed_in_float32
def _sinh(x: B.Tensor) -> B.Tensor:
    return (expm1(x) - expm1(-x)) * 0.5


@kernel
@computed_in_float32
def _cosh(x: B.Tensor) -> B.Tensor:
    return (B.exp(x) + B.exp(-x)) * 0.5


def _log_where_huge(x: B.Tensor, function: Any) -> B.Tensor:
    """`function(x)`, which tends to log(2x) before the square of x overflows."""
    huge = x > 1e9
    return B.where(huge, B.log(choose(huge, x, 1)) + math.log(2), function(choose(huge, 2, x)))


@kernel
@computed_in_float32
def _asinh(x: B.Tensor) -> B.Tensor:
    def moderate(t: B.Tensor) -> B.Tensor:
        return log1p(t + t * t / (B.sqrt(t * t + 1) + 1))

    return _odd(lambda size: _log_where_huge(size, moderate), x)


@kernel
@computed_in_float32
def _acosh(x: B.Tensor) -> B.Tensor:
    return _log_where_huge(x, lambda t: log1p(t - 1 + B.sqrt(t - 1) * B.sqrt(t + 1)))


@kernel
@computed_in_float32
def _atanh(x: B.Tensor) -> B.Tensor:
    return (log1p(x) - log1p(-x)) * 0.5


@computed_in_float32
def _atan2(y: B.Tensor, x: B.Tensor) -> B.Tensor:
    require_real("atan2", x)
    leftward, downward = signbit(x), signbit(y)
    both_infinite = isinf(x) & isinf(y)
    x, y = B.where(both_infinite, sign(x), x), B.where(both_infinite, sign(y), y)
    # The smaller over the larger, so that no ratio is infinite.
    steep, origin = B.absolute(y) > B.absolute(x), (x == 0) & (y == 0)
    small = B.atan(
        choose(origin, 0, B.where(steep, x, y)) / choose(origin, 1, B.where(steep, y, x))
    )
    half_turn = choose(downward, -math.pi, B.full((), math.pi, B.dtype(x), x))
    return B.where(steep, half_turn * 0.5 - small, small + choose(leftward, half_turn, 0))


@operation(method=True, in_place=True, autocast="widest on cuda")
def atan2(input: B.Tensor, other: B.Tensor) -> B.Tensor:
    return _atan2(*promote_to_floating(input, other))


@computed_in_float32
def _hypot(x: B.Tensor, y: B.Tensor) -> B.Tensor:
    width, height = B.absolute(B.detach(x)), B.absolute(B.detach(y))
    scale = B.where(width > height, width, height)
    scale = choose((scale == 0) | isinf(scale), 1, scale)
    across, up = x / scale, y / scale
    return choose(isinf(x) | isinf(y), INF, B.sqrt(across * across + up * up) * scale)


@operation(method=True, in_place=True)
def hypot(input: B.Tensor, other: B.Tensor) -> B.Tensor:
    return _hypot(*promote_to_floating(input, other))


def _sin_pi(x: B.Tensor) -> B.Tensor:
    """sin(pi * x), accurate near whole numbers."""
    nearest = round(B.detach(x))
    value = B.sin((x - nearest) * math.pi)
    return B.where(B.floor(nearest * 0.5) * 2 == nearest, value, -value)


@computed_in_float32
def _sinc(x: B.Tensor) -> B.Tensor:
    turned = choose(x == 0, 1, x) * math.pi
    return choose(x == 0, 1, B.sin(turned) / turned)


sin = operation(_of_floating(B.sin), method=True, in_place=True)
cos = operation(_of_floating(B.cos), method=True, in_place=True)
tan = operation(_of_floating(_tan), method=True, in_place=True, autocast="float32 on cuda")
sinh = operation(_of_floating(_sinh), method=True, in_place=True, autocast="float32 on cuda")
cosh = operation(_of_floating(_cosh), method=True, in_place=True, autocast="float32 on cuda")
sinc = operation(_of_floating(_sinc), method=True, in_place=True)
asin = operation(_of_floating(_asin), method=True, in_place=True, autocast="float32 on cuda")
acos = operation(_of_floating(_acos), method=True, in_place=True, autocast="float32 on cuda")
atan = operation(_of_floating(B.atan), method=True, in_place=True)
asinh = operation(_of_floating(_asinh), method=True, in_place=True)
acosh = operation(_of_floating(_acosh), method=True, in_place=True)
atanh = operation(_of_floating(_atanh), method=True, in_place=True)
deg2rad = operation(_of_floating(lambda x: x * (math.pi / 180)), method=True, in_place=True)
rad2deg = operation(_of_floating(lambda x: x * (180 / math.pi)), method=True, in_place=True)
arcsin = asin
arccos = acos
arctan = atan
arctan2 = atan2
arcsinh = asinh
arccosh = acosh
arctanh = atanh
