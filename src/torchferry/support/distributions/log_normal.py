"""The log-normal distribution."""

from typing import Any, Optional

from .. import _backend as B
from .._ops.exponentials import expm1
from .._ops.pointwise import exp
from .normal import Normal
from .transformed_distribution import TransformedDistribution
from .transforms import ExpTransform


class LogNormal(TransformedDistribution):
    def __init__(self, loc: Any, scale: Any, validate_args: Optional[bool] = None) -> None:
        super().__init__(Normal(loc, scale, validate_args), ExpTransform(), validate_args)

    loc = property(lambda self: self.base_dist.loc)
    scale = property(lambda self: self.base_dist.scale)

    @property
    def mean(self) -> B.Tensor:
        return exp(self.loc + self.scale**2 / 2)

    @property
    def mode(self) -> B.Tensor:
        return exp(self.loc - self.scale**2)

    @property
    def variance(self) -> B.Tensor:
        return expm1(self.scale**2) * self.mean**2

    def entropy(self) -> B.Tensor:
        return self.base_dist.entropy() + self.loc
