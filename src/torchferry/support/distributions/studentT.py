"""Student's t distribution."""

import math
from typing import Any, Optional, Sequence

from .. import _backend as B
from .._core import draws
from .._ops.exponentials import log1p
from .._ops.gamma import digamma, lgamma
from .._ops.pointwise import log, sqrt
from .._ops.shorthand import INF, NAN, choose
from . import constraints
from .distribution import Distribution
from .gamma import Gamma
from .utils import broadcast_all


class StudentT(Distribution):
    arg_constraints = {
        "df": constraints.positive,
        "loc": constraints.real,
        "scale": constraints.positive,
    }
    support = constraints.real
    has_rsample = True

    def __init__(
        self, df: Any, loc: Any = 0.0, scale: Any = 1.0, validate_args: Optional[bool] = None
    ) -> None:
        self.df, self.loc, self.scale = broadcast_all(df, loc, scale)
        super().__init__(B.shape(self.df), validate_args=validate_args)

    @property
    def mean(self) -> B.Tensor:
        return choose(self.df <= 1, NAN, self.loc)

    @property
    def mode(self) -> B.Tensor:
        return self.loc

    @property
    def variance(self) -> B.Tensor:
        finite = self.scale**2 * self.df / choose(self.df > 2, self.df - 2, 1)
        return choose(self.df <= 1, NAN, choose(self.df <= 2, INF, finite))

    def _log_normaliser(self) -> B.Tensor:
        spread = log(self.scale) + log(self.df * math.pi) / 2
        return spread + lgamma(self.df / 2) - lgamma((self.df + 1) / 2)

    def entropy(self) -> B.Tensor:
        half = (self.df + 1) / 2
        return self._log_normaliser() + half * (digamma(half) - digamma(self.df / 2))

    def rsample(self, sample_shape: Sequence[int] = ()) -> B.Tensor:
        noise = draws.normal(self._extended_shape(sample_shape), B.dtype(self.df), device=self.df)
        precision = Gamma(self.df / 2, self.df / 2, False).rsample(sample_shape)
        return self.loc + self.scale * noise / sqrt(precision)

    def log_prob(self, value: B.Tensor) -> B.Tensor:
        z = (self._checked(value) - self.loc) / self.scale
        return log1p(z * z / self.df) * (self.df + 1) * -0.5 - self._log_normaliser()
