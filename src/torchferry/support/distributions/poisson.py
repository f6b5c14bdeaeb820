"""The Poisson distribution."""

from typing import Any, Optional, Sequence

from .. import _backend as B
from .._core.arguments import broadcast
from .._ops import rejection
from .._ops.exponentials import xlogy
from .._ops.gamma import lgamma
from . import constraints
from .distribution import Distribution
from .utils import broadcast_all


class Poisson(Distribution):
    arg_constraints = {"rate": constraints.nonnegative}
    support = constraints.nonnegative_integer

    def __init__(self, rate: Any, validate_args: Optional[bool] = None) -> None:
        (self.rate,) = broadcast_all(rate)
        super().__init__(B.shape(self.rate), validate_args=validate_args)

    @property
    def mean(self) -> B.Tensor:
        return self.rate

    variance = mean

    @property
    def mode(self) -> B.Tensor:
        return B.floor(self.rate)

    def sample(self, sample_shape: Sequence[int] = ()) -> B.Tensor:
        return rejection.poisson(broadcast(B.detach(self.rate), self._extended_shape(sample_shape)))

    def log_prob(self, value: B.Tensor) -> B.Tensor:
        return xlogy(self._checked(value), self.rate) - self.rate - lgamma(value + 1)
