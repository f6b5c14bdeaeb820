"""Bessel functions of order 0 and 1: a power series near zero, and Hankel's expansion beyond."""

import functools
import math
from typing import Any, List, Tuple

from .. import _backend as B
from .._core.operations import operation
from .pointwise import sign
from .shorthand import INF, choose, in_float64, polynomial, with_derivatives

_EULER = 0.5772156649015329


def _series(order: int, x: B.Tensor, turn: int, harmonic: bool = False) -> B.Tensor:
    """I for a turn of 1, and J for -1. With `harmonic`, the sum that K and Y add to those."""
    terms, weight = [], order - 2 * _EULER
    for k in range(40):
        terms.append((weight if harmonic else 1) / (math.factorial(k) * math.factorial(k + order)))
        weight += 1 / (k + 1) + 1 / (k + 1 + order)
    total = polynomial(x * x * (turn / 4), terms)
    return total * x / 2 if order else total


def _hankel_terms(order: int) -> List[float]:
    terms = [1.0]
    for k in range(1, 20):
        terms.append(terms[-1] * (4 * order * order - (2 * k - 1) ** 2) / (8 * k))
    return terms


def _oscillation(order: int, x: B.Tensor) -> Tuple[B.Tensor, B.Tensor]:
    """J and Y for a large x."""
    terms, inverse_square = _hankel_terms(order), -1 / (x * x)
    even, odd = polynomial(inverse_square, terms[::2]), polynomial(inverse_square, terms[1::2]) / x
    phase, size = x - (2 * order + 1) * math.pi / 4, B.sqrt((2 / math.pi) / x)
    cosine, sine = B.cos(phase) * size, B.sin(phase) * size
    return even * cosine - odd * sine, even * sine + odd * cosine


def _with_parity(order: int, x: B.Tensor, value: B.Tensor) -> B.Tensor:
    return B.where(x < 0, -value, value) if order else value


def _first_kind(order: int, x: B.Tensor) -> B.Tensor:
    size = B.absolute(x)
    return B.where(
        size < 12, _series(order, x, -1), _with_parity(order, x, _oscillation(order, size)[0])
    )


def _second_kind(order: int, x: B.Tensor) -> B.Tensor:
    near = B.log(x / 2) * _series(order, x, -1) * 2 - _series(order, x, -1, True)
    near = (near - 2 / x if order else near) / math.pi
    return choose(x == 0, -INF, B.where(x < 12, near, _oscillation(order, x)[1]))


def _scaled_growing(order: int, x: B.Tensor) -> B.Tensor:
    """I(x) / exp(|x|)."""
    size = B.absolute(x)
    far = polynomial(-1 / size, _hankel_terms(order)) / B.sqrt(size * (2 * math.pi))
    return B.where(size < 18, _series(order, x, 1) * B.exp(-size), _with_parity(order, x, far))


def _growing(order: int, x: B.Tensor) -> B.Tensor:
    return _scaled_growing(order, x) * B.exp(B.absolute(x))


def _scaled_decaying(order: int, x: B.Tensor) -> B.Tensor:
    """K(x) * exp(x)."""
    near = _series(order, x, 1, True) / 2 - B.log(x / 2) * _series(order, x, 1)
    near = (1 / x - near if order else near) * B.exp(x)
    far = polynomial(1 / x, _hankel_terms(order)) * B.sqrt((math.pi / 2) / x)
    return choose(x == 0, INF, B.where(x < 9, near, far))


def _decaying(order: int, x: B.Tensor) -> B.Tensor:
    return _scaled_decaying(order, x) * B.exp(-x)


def _bessel(kind: Any, order: int, slope: Any = None) -> Any:
    """Without a `slope`, the result has no gradient, as in PyTorch."""

    @in_float64
    def function(x: B.Tensor) -> B.Tensor:
        if slope is None:
            return kind(order, B.detach(x))
        return with_derivatives(functools.partial(kind, order), [slope], x)

    return lambda input: function(input)


def _i1_slope(zeroth: B.Tensor, first: B.Tensor, x: B.Tensor) -> B.Tensor:
    return choose(x == 0, 0.5, zeroth - first / choose(x == 0, 1, x))


i0 = operation(_bessel(_growing, 0, lambda _, x: _i1(x)), method=True, in_place=True)
_i0e = _bessel(_scaled_growing, 0, lambda y, x: _i1e(x) - sign(x) * y)
_i1: Any = _bessel(_growing, 1, lambda y, x: _i1_slope(i0(x), y, x))
_i1e: Any = _bessel(_scaled_growing, 1, lambda y, x: _i1_slope(_i0e(x), y, x) - sign(x) * y)
