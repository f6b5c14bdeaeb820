"""Divisors of integers, and neighbours of floating point numbers."""

from typing import Any

from .. import _backend as B
from .._base.errors import refuse
from .._core import dtypes
from .._core.arguments import broadcast, broadcast_shape
from .._core.kernels import kernel
from .._core.operations import operation
from .._core.promotion import cast, promote
from .conversion import finfo
from .exponentials import exp2, frexp
from .pointwise import _as_step, clamp, isinf, isnan, sign
from .shorthand import NAN, choose, holds_anywhere, require_inexact, with_gradient_of


def _pair(x: B.Tensor, y: B.Tensor) -> Any:
    shape = broadcast_shape(B.shape(x), B.shape(y))
    return [broadcast(each, shape) for each in promote(x, y)]


@operation(method=True, in_place=True)
def gcd(input: B.Tensor, other: B.Tensor) -> B.Tensor:
    x, y = _pair(input, other)
    if dtypes.kind_of(x) != dtypes.INTEGER:
        raise RuntimeError("gcd and lcm take integer tensors")
    if B.is_traced(x):
        refuse("torch.gcd", "its number of steps depends on the values, so it cannot be traced.")
    x, y = B.absolute(x), B.absolute(y)
    while holds_anywhere(y != 0):
        x, y = B.where(y == 0, x, y), x % choose(y == 0, 1, y)
    return x


@operation(method=True, in_place=True)
def lcm(input: B.Tensor, other: B.Tensor) -> B.Tensor:
    divisor = gcd(input, other)
    return B.absolute(input // choose(divisor == 0, 1, divisor) * other)


@kernel
def _next_after(x: B.Tensor, y: B.Tensor) -> B.Tensor:
    limits, start, goal = finfo(B.dtype(x)), cast(x, dtypes.float64), cast(y, dtypes.float64)
    direction = sign(choose(start == goal, 0, goal - start))
    mantissa, exponent = frexp(start)
    # Below a power of two, numbers lie twice as close.
    closer = (B.absolute(mantissa) == 0.5) & (mantissa * direction < 0)
    binade = exp2(cast(exponent - 1 - cast(closer, dtypes.int32), dtypes.float64))
    step = clamp(choose(start == 0, 0, binade), limits.tiny) * limits.eps
    moved = B.where(
        isinf(start) & (direction != 0), direction * -limits.max, start + step * direction
    )
    return cast(choose(isnan(goal), NAN, moved), B.dtype(x))


@operation(method=True, in_place=True)
def nextafter(input: B.Tensor, other: B.Tensor) -> B.Tensor:
    x, y = _pair(input, other)
    require_inexact("nextafter", x)
    moved = with_gradient_of(_next_after(B.detach(x), B.detach(y)), choose(x == y, 0, x))
    return _as_step(moved, y)
