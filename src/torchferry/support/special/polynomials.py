"""Orthogonal polynomials, by their three-term recurrences. As in PyTorch, they have no gradient."""

from typing import Any

from .. import _backend as B
from .._core.arguments import count_of
from .._core.operations import operation
from .._ops.pointwise import trunc
from .._ops.reductions import amax
from .._ops.shorthand import choose, filled_like, in_float64, scalar_of


def _family(first: Any, following: Any, shifted: bool = False) -> Any:
    """`first(x)` has degree 1, and `following(k, x, current, previous)` has degree k + 1."""

    @in_float64
    def evaluate(x: B.Tensor, n: B.Tensor) -> B.Tensor:
        x, degree = B.detach(x * 2 - 1 if shifted else x), trunc(B.detach(n))
        previous, current = filled_like(x, 1), first(x)
        result = choose(degree == 0, previous, 0)
        for k in range(1, int(scalar_of(amax(degree))) + 1 if count_of(x) else 0):
            result = B.where(degree == k, current, result)
            previous, current = current, following(k, x, current, previous)
        return result

    return lambda x, n: evaluate(x, n)


def _chebyshev(slope: int, intercept: int, shifted: bool = False) -> Any:
    return _family(lambda x: x * slope + intercept, lambda _, x, p, q: x * p * 2 - q, shifted)


chebyshev_polynomial_t = operation(_chebyshev(1, 0))
chebyshev_polynomial_u = operation(_chebyshev(2, 0))
chebyshev_polynomial_v = operation(_chebyshev(2, -1))
chebyshev_polynomial_w = operation(_chebyshev(2, 1))
shifted_chebyshev_polynomial_t = operation(_chebyshev(1, 0, shifted=True))
shifted_chebyshev_polynomial_u = operation(_chebyshev(2, 0, shifted=True))
shifted_chebyshev_polynomial_v = operation(_chebyshev(2, -1, shifted=True))
shifted_chebyshev_polynomial_w = operation(_chebyshev(2, 1, shifted=True))
hermite_polynomial_h = operation(_family(lambda x: x * 2, lambda k, x, p, q: (x * p - q * k) * 2))
hermite_polynomial_he = operation(_family(lambda x: x, lambda k, x, p, q: x * p - q * k))
laguerre_polynomial_l = operation(
    _family(lambda x: 1 - x, lambda k, x, p, q: ((2 * k + 1 - x) * p - q * k) / (k + 1))
)
legendre_polynomial_p = operation(
    _family(lambda x: x, lambda k, x, p, q: (x * p * (2 * k + 1) - q * k) / (k + 1))
)
