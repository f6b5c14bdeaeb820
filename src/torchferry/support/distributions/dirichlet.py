"""The Dirichlet distribution."""

from typing import Optional, Sequence

from .. import _backend as B
from .._core.arguments import broadcast
from .._core.promotion import cast
from .._ops.exponentials import xlogy
from .._ops.gamma import digamma, lgamma
from .._ops.internal import _sample_dirichlet
from .._ops.pointwise import clamp
from .._ops.reductions import all as _all
from .._ops.reductions import sum as _sum
from . import constraints
from .distribution import Distribution


class Dirichlet(Distribution):
    arg_constraints = {"concentration": constraints.independent(constraints.positive, 1)}
    support = constraints.simplex
    has_rsample = True

    def __init__(self, concentration: B.Tensor, validate_args: Optional[bool] = None) -> None:
        if not B.ndim(concentration):
            raise ValueError("`concentration` parameter must be at least one-dimensional.")
        self.concentration, shape = concentration, B.shape(concentration)
        super().__init__(shape[:-1], shape[-1:], validate_args)

    @property
    def mean(self) -> B.Tensor:
        return self.concentration / _sum(self.concentration, -1, True)

    @property
    def mode(self) -> B.Tensor:
        excess = clamp(self.concentration - 1, 0)
        corner = cast(B.arange(self.event_shape[0], self.concentration) == 0, B.dtype(excess))
        weights = B.where(_all(self.concentration < 1, -1, True), corner, excess)
        return weights / _sum(weights, -1, True)

    @property
    def variance(self) -> B.Tensor:
        return self.mean * (1 - self.mean) / (_sum(self.concentration, -1, True) + 1)

    def _log_normaliser(self) -> B.Tensor:
        return _sum(lgamma(self.concentration), -1) - lgamma(_sum(self.concentration, -1))

    def _expected_log(self) -> B.Tensor:
        return digamma(self.concentration) - digamma(_sum(self.concentration, -1, True))

    def entropy(self) -> B.Tensor:
        return self._log_normaliser() - _sum((self.concentration - 1) * self._expected_log(), -1)

    def rsample(self, sample_shape: Sequence[int] = ()) -> B.Tensor:
        return _sample_dirichlet(broadcast(self.concentration, self._extended_shape(sample_shape)))

    def log_prob(self, value: B.Tensor) -> B.Tensor:
        return (
            _sum(xlogy(self.concentration - 1, self._checked(value)), -1) - self._log_normaliser()
        )
