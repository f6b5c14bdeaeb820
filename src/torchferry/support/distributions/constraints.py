"""The sets in which parameters and samples must lie."""

from typing import Any, Callable

from .. import _backend as B
from .. import linalg
from .._ops.closeness import isclose
from .._ops.pointwise import isnan
from .._ops.rearranging import _main_diagonal, tril
from .._ops.reductions import all as _all
from .._ops.reductions import sum as _sum
from .._ops.shorthand import INF, transposed


class Constraint:
    is_discrete = False
    event_dim = 0

    def check(self, value: B.Tensor) -> B.Tensor:
        """Whether each event satisfies the constraint."""
        raise NotImplementedError


class _Where(Constraint):
    def __init__(
        self, name: str, test: Callable[..., Any], event_dim: int = 0, **facts: Any
    ) -> None:
        self._name, self._test, self.event_dim = name, test, event_dim
        vars(self).update(facts)

    def check(self, value: B.Tensor) -> B.Tensor:
        return self._test(value)

    def __repr__(self) -> str:
        return self._name


def greater_than(lower_bound: Any) -> Constraint:
    return _Where(f"GreaterThan({lower_bound})", lambda x: x > lower_bound, lower_bound=lower_bound)


def greater_than_eq(lower_bound: Any) -> Constraint:
    return _Where(
        f"GreaterThanEq({lower_bound})", lambda x: x >= lower_bound, lower_bound=lower_bound
    )


def less_than(upper_bound: Any) -> Constraint:
    return _Where(f"LessThan({upper_bound})", lambda x: x < upper_bound, upper_bound=upper_bound)


def interval(lower_bound: Any, upper_bound: Any) -> Constraint:
    bounds = {"lower_bound": lower_bound, "upper_bound": upper_bound}
    return _Where("Interval", lambda x: (x >= lower_bound) & (x <= upper_bound), **bounds)


def integer_interval(lower_bound: Any, upper_bound: Any) -> Constraint:
    inside = interval(lower_bound, upper_bound).check
    facts = {"lower_bound": lower_bound, "upper_bound": upper_bound, "is_discrete": True}
    return _Where("IntegerInterval", lambda x: inside(x) & (x % 1 == 0), **facts)


def independent(base_constraint: Constraint, reinterpreted_batch_ndims: int) -> Constraint:
    axes = list(range(-reinterpreted_batch_ndims, 0))
    return _Where(
        f"Independent({base_constraint})",
        lambda x: _all(base_constraint.check(x), axes),
        base_constraint.event_dim + reinterpreted_batch_ndims,
        is_discrete=base_constraint.is_discrete,
    )


def _is_simplex(x: B.Tensor) -> B.Tensor:
    return _all(x >= 0, -1) & (B.absolute(_sum(x, -1) - 1) < 1e-6)


def _is_lower_cholesky(x: B.Tensor) -> B.Tensor:
    return _all(tril(x) == x, (-2, -1)) & _all(_main_diagonal(x) > 0, -1)


def _is_positive_definite(x: B.Tensor) -> B.Tensor:
    is_symmetric = _all(isclose(x, transposed(x), atol=1e-6), (-2, -1))
    return is_symmetric & (linalg.cholesky_ex(B.detach(x)).info == 0)


real = _Where("Real", lambda x: ~isnan(x))
real_vector = independent(real, 1)
positive = greater_than(0.0)
nonnegative = greater_than_eq(0.0)
unit_interval = interval(0.0, 1.0)
boolean = _Where("Boolean", lambda x: (x == 0) | (x == 1), is_discrete=True)
nonnegative_integer = integer_interval(0, INF)
positive_integer = integer_interval(1, INF)
simplex = _Where("Simplex", _is_simplex, 1)
one_hot = _Where(
    "OneHot", lambda x: _all(boolean.check(x), -1) & (_sum(x, -1) == 1), 1, is_discrete=True
)
lower_cholesky = _Where("LowerCholesky", _is_lower_cholesky, 2)
positive_definite = _Where("PositiveDefinite", _is_positive_definite, 2)
