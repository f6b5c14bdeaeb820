"""The uniform distribution."""

from typing import Any, Optional, Sequence

from .. import _backend as B
from .._core import draws
from .._core.promotion import cast
from .._ops.pointwise import clamp, log
from .._ops.shorthand import NAN
from . import constraints
from .distribution import Distribution
from .utils import broadcast_all


class Uniform(Distribution):
    arg_constraints = {"low": constraints.real, "high": constraints.real}
    has_rsample = True

    def __init__(self, low: Any, high: Any, validate_args: Optional[bool] = None) -> None:
        self.low, self.high = broadcast_all(low, high)
        super().__init__(B.shape(self.low), validate_args=validate_args)
        if self._validate_args:
            self._require(constraints.positive, self.high - self.low, "high - low")

    @property
    def support(self) -> Any:
        return constraints.interval(self.low, self.high)

    @property
    def mean(self) -> B.Tensor:
        return (self.low + self.high) / 2

    @property
    def mode(self) -> B.Tensor:
        return self.high * NAN

    @property
    def variance(self) -> B.Tensor:
        return (self.high - self.low) ** 2 / 12

    def entropy(self) -> B.Tensor:
        return log(self.high - self.low)

    def rsample(self, sample_shape: Sequence[int] = ()) -> B.Tensor:
        return self.icdf(
            draws.uniform(self._extended_shape(sample_shape), B.dtype(self.low), device=self.low)
        )

    def log_prob(self, value: B.Tensor) -> B.Tensor:
        inside = (self._checked(value) >= self.low) & (value < self.high)
        return log(cast(inside, B.dtype(self.low))) - self.entropy()

    def cdf(self, value: B.Tensor) -> B.Tensor:
        return clamp((self._checked(value) - self.low) / (self.high - self.low), 0, 1)

    def icdf(self, value: B.Tensor) -> B.Tensor:
        return self.low + value * (self.high - self.low)
