"""The Cauchy distribution."""

import math

from .. import _backend as B
from .._ops import sampling
from .._ops.exponentials import log1p
from .._ops.shorthand import INF, NAN
from .._ops.trigonometry import tan
from .distribution import _LocationScale


class Cauchy(_LocationScale):
    _moments = (NAN, INF, math.log(4 * math.pi))

    def _noise(self, like: B.Tensor) -> B.Tensor:
        return sampling.cauchy_(like)

    def _log_density(self, z: B.Tensor) -> B.Tensor:
        return -log1p(z * z) - math.log(math.pi)

    def _cumulative(self, z: B.Tensor) -> B.Tensor:
        return B.atan(z) / math.pi + 0.5

    def _quantile(self, p: B.Tensor) -> B.Tensor:
        return tan((p - 0.5) * math.pi)
