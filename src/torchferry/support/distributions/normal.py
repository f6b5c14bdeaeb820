"""The normal distribution."""

import math

from .. import _backend as B
from .._core import draws
from .._ops.gaussian import erfinv
from .._ops.pointwise import erf
from .distribution import _LocationScale


class Normal(_LocationScale):
    _moments = (0.0, 1.0, 0.5 + 0.5 * math.log(2 * math.pi))

    @property
    def stddev(self) -> B.Tensor:
        return self.scale

    def _noise(self, like: B.Tensor) -> B.Tensor:
        return draws.normal(B.shape(like), B.dtype(like), device=like)

    def _log_density(self, z: B.Tensor) -> B.Tensor:
        return z * z * -0.5 - 0.5 * math.log(2 * math.pi)

    def _cumulative(self, z: B.Tensor) -> B.Tensor:
        return (erf(z * math.sqrt(0.5)) + 1) * 0.5

    def _quantile(self, p: B.Tensor) -> B.Tensor:
        return erfinv(p * 2 - 1) * math.sqrt(2)
