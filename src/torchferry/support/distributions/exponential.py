"""The exponential distribution."""

from typing import Any, Optional, Sequence

from .. import _backend as B
from .._ops import sampling
from .._ops.exponentials import expm1, log1p
from .._ops.pointwise import log
from .._ops.shorthand import filled_like
from . import constraints
from .distribution import Distribution
from .utils import broadcast_all


class Exponential(Distribution):
    arg_constraints = {"rate": constraints.positive}
    support = constraints.nonnegative
    has_rsample = True

    def __init__(self, rate: Any, validate_args: Optional[bool] = None) -> None:
        (self.rate,) = broadcast_all(rate)
        super().__init__(B.shape(self.rate), validate_args=validate_args)

    @property
    def mean(self) -> B.Tensor:
        return 1 / self.rate

    @property
    def mode(self) -> B.Tensor:
        return filled_like(self.rate, 0)

    @property
    def variance(self) -> B.Tensor:
        return self.rate**-2

    def entropy(self) -> B.Tensor:
        return 1 - log(self.rate)

    def rsample(self, sample_shape: Sequence[int] = ()) -> B.Tensor:
        blank = B.full(self._extended_shape(sample_shape), 0, B.dtype(self.rate), self.rate)
        return sampling.exponential_(blank) / self.rate

    def log_prob(self, value: B.Tensor) -> B.Tensor:
        return log(self.rate) - self.rate * self._checked(value)

    def cdf(self, value: B.Tensor) -> B.Tensor:
        return -expm1(-self.rate * self._checked(value))

    def icdf(self, value: B.Tensor) -> B.Tensor:
        return -log1p(-value) / self.rate
