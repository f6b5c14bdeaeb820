"""The gamma function's family: a recurrence moves the argument to where Stirling's series holds."""

import functools
import math
from typing import Any

from .. import _backend as B
from .._base.errors import refuse
from .._core.arguments import count_of
from .._core.kernels import kernel
from .._core.operations import operation
from .._core.promotion import floating
from .pointwise import isinf, isnan
from .reductions import amin
from .shorthand import (
    INF,
    NAN,
    choose,
    filled_like,
    holds_anywhere,
    in_float64,
    polynomial,
    scalar_of,
    with_derivatives,
)
from .trigonometry import _sin_pi

# B2, B4, ... B14
_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6)
_SHIFT = 10


def _is_pole(x: B.Tensor) -> B.Tensor:
    return (x <= 0) & (B.floor(x) == x)


def _lgamma_values(x: B.Tensor) -> B.Tensor:
    z = B.where(x < 0, 1 - x, x)
    rising = small = choose(z < _SHIFT, z, 1)
    for step in range(1, _SHIFT):
        rising = rising * (small + step)
    far = B.where(z < _SHIFT, z + _SHIFT, z)
    terms = [b / (2 * k * (2 * k - 1)) for k, b in enumerate(_BERNOULLI, 1)]
    value = (far - 0.5) * B.log(far) - far + polynomial(1 / (far * far), terms) / far
    value = value + 0.5 * math.log(2 * math.pi) - choose(z < _SHIFT, B.log(rising), 0)
    value = B.where(x < 0, math.log(math.pi) - B.log(B.absolute(_sin_pi(x))) - value, value)
    return choose(isinf(x), INF, choose((x == 1) | (x == 2), 0, value))


def _digamma_values(x: B.Tensor) -> B.Tensor:
    z = B.where(x < 0, 1 - x, x)
    far = z + _SHIFT
    terms = [0.0, *(b / (2 * k) for k, b in enumerate(_BERNOULLI, 1))]
    value = B.log(far) - 0.5 / far - polynomial(1 / (far * far), terms)
    for step in range(_SHIFT):
        value = value - 1 / (z + step if step else z)
    reflected = choose(_is_pole(x), NAN, value - math.pi * _sin_pi(x + 0.5) / _sin_pi(x))
    return B.where(x < 0, reflected, value)


def _zeta_values(s: B.Tensor, q: B.Tensor) -> B.Tensor:
    """Hurwitz's zeta function, by the Euler-Maclaurin formula."""
    usable = choose(isnan(q) | _is_pole(q), 1, q)
    lowest = scalar_of(amin(usable)) if count_of(q) and not B.is_traced(q) else 0
    count = 2 * _SHIFT + math.ceil(max(-lowest, 0))
    total = B.power(q, -s)
    for step in range(1, count):
        total = total + B.power(q + step, -s)
    far = q + count
    factor, tail = s / far, far / (s - 1) + 0.5
    for k, number in enumerate(_BERNOULLI, 1):
        tail = tail + factor * (number / math.factorial(2 * k))
        factor = factor * (s + (2 * k - 1)) * (s + 2 * k) / (far * far)
    last = B.power(far, -s)
    total = choose(_is_pole(q), INF, total + choose(last == 0, 0, last * tail))
    return choose(s == 1, INF, choose(s < 1, NAN, total))


def _polygamma_values(n: int, x: B.Tensor) -> B.Tensor:
    if n == 0:
        return in_float64(_digamma_values)(x)
    if n > 1:
        return _zeta(n + 1, x) * float((-1) ** (n + 1) * math.factorial(n))
    value = _zeta(2, B.where(x < 0.5, 1 - x, x))
    return B.where(x < 0.5, (math.pi / B.sin(x * math.pi)) ** 2 - value, value)


@in_float64
def _zeta(s: B.Tensor, q: B.Tensor) -> B.Tensor:
    slopes = [_no_derivative, lambda _, s, q: -s * _zeta(s + 1, q)]
    return with_derivatives(_zeta_values, slopes, s, q)


def _no_derivative(*_: B.Tensor) -> B.Tensor:
    raise NotImplementedError("as in PyTorch, this function has no derivative for its first input")


@kernel
@in_float64
def _lgamma(x: B.Tensor) -> B.Tensor:
    return with_derivatives(_lgamma_values, [lambda _, x: digamma(x)], x)


@operation(method=True, in_place=True)
def lgamma(input: B.Tensor) -> B.Tensor:
    return _lgamma(floating(input))


@operation
def polygamma(n: int, input: B.Tensor) -> B.Tensor:
    if n < 0:
        raise RuntimeError("polygamma(n, x) does not support negative n")
    values, slope = (
        functools.partial(_polygamma_values, n),
        lambda _, x: polygamma(n + 1, x),
    )
    return with_derivatives(values, [slope], floating(input))


@operation(method=True, in_place=True)
def digamma(input: B.Tensor) -> B.Tensor:
    return polygamma(0, input)


@operation(method=True, in_place=True)
def mvlgamma(input: B.Tensor, p: int) -> B.Tensor:
    if p < 1:
        raise RuntimeError("p has to be greater than or equal to 1")
    total = lgamma(input) + p * (p - 1) / 4 * math.log(math.pi)
    for step in range(1, p):
        total = total + lgamma(input - step / 2)
    return total


def _lower_series(a: B.Tensor, x: B.Tensor) -> B.Tensor:
    total = term = 1 / a
    while holds_anywhere(term > total * 1e-16):
        a = a + 1
        term = term * x / a
        total = total + term
    return total


def _upper_fraction(a: B.Tensor, x: B.Tensor) -> B.Tensor:
    """Legendre's continued fraction, by Lentz's method."""
    base = x + 1 - a
    value = down = 1 / base
    up, change, step = filled_like(x, INF), filled_like(x, 0), 0
    while holds_anywhere(B.absolute(change - 1) > 1e-14):
        step += 1
        numerator, base = (a - step) * step, base + 2
        down, up = 1 / (numerator * down + base), base + numerator / up
        change = down * up
        value = value * change
    return value


def _incomplete_gamma(upper: bool, a: B.Tensor, x: B.Tensor) -> B.Tensor:
    if B.is_traced(x):
        refuse("torch.igamma", "its number of steps depends on the values, so it cannot be traced.")
    by_series = x < a + 1
    regular = (a > 0) & (x > 0) & (a < INF) & (x < INF)
    series = _lower_series(choose(regular, a, 1), choose(regular & by_series, x, 0))
    fraction = _upper_fraction(
        choose(regular & ~by_series, a, 1), choose(regular & ~by_series, x, 9)
    )
    part = B.exp(a * B.log(x) - x - _lgamma(a)) * B.where(by_series, series, fraction)
    part = choose(regular, part, 0)
    value = B.where(B.where(regular, by_series, x < a) ^ upper, part, 1 - part)
    return choose((a >= 0) & (x >= 0) & (regular | (a != x)), value, NAN)


def _regularised(upper: bool) -> Any:
    def slope(_: B.Tensor, a: B.Tensor, x: B.Tensor) -> B.Tensor:
        density = B.exp((a - 1) * B.log(x) - x - _lgamma(a))
        return -density if upper else density

    values = functools.partial(_incomplete_gamma, upper)
    function = in_float64(functools.partial(with_derivatives, values, [_no_derivative, slope]))
    return lambda input, other: function(input, other)


igamma = operation(_regularised(upper=False), method=True, in_place=True)
igammac = operation(_regularised(upper=True), method=True, in_place=True)
