"""The gamma distribution."""

from typing import Any, Optional, Sequence

from .. import _backend as B
from .._core.arguments import broadcast
from .._core.promotion import as_operand
from .._ops.conversion import finfo
from .._ops.exponentials import xlogy
from .._ops.gamma import digamma, igamma, lgamma
from .._ops.pointwise import clamp, log
from .._ops.rejection import _standard_gamma
from .._ops.shorthand import with_gradient_of
from . import constraints
from .distribution import Distribution
from .utils import broadcast_all


class Gamma(Distribution):
    arg_constraints = {"concentration": constraints.positive, "rate": constraints.positive}
    support = constraints.nonnegative
    has_rsample = True

    def __init__(self, concentration: Any, rate: Any, validate_args: Optional[bool] = None) -> None:
        self.concentration, self.rate = broadcast_all(concentration, rate)
        super().__init__(B.shape(self.rate), validate_args=validate_args)

    @property
    def mean(self) -> B.Tensor:
        return self.concentration / self.rate

    @property
    def mode(self) -> B.Tensor:
        return clamp((self.concentration - 1) / self.rate, 0)

    @property
    def variance(self) -> B.Tensor:
        return self.mean / self.rate

    def entropy(self) -> B.Tensor:
        a = self.concentration
        return a - log(self.rate) + lgamma(a) + (1 - a) * digamma(a)

    def rsample(self, sample_shape: Sequence[int] = ()) -> B.Tensor:
        value = (
            _standard_gamma(broadcast(self.concentration, self._extended_shape(sample_shape)))
            / self.rate
        )
        return with_gradient_of(clamp(value, finfo(B.dtype(value)).tiny), value)

    def log_prob(self, value: Any) -> B.Tensor:
        a, x = self.concentration, self._checked(as_operand(value, B.dtype(self.rate), self.rate))
        return xlogy(a, self.rate) + xlogy(a - 1, x) - self.rate * x - lgamma(a)

    def cdf(self, value: B.Tensor) -> B.Tensor:
        return igamma(self.concentration, self.rate * self._checked(value))
