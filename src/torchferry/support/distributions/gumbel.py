"""The Gumbel distribution."""

import math

from .. import _backend as B
from .._ops import sampling
from .._ops.conversion import finfo
from .._ops.pointwise import exp, log
from .distribution import _LocationScale

_EULER = 0.5772156649015329


class Gumbel(_LocationScale):
    _moments = (_EULER, math.pi**2 / 6, 1 + _EULER)

    def _noise(self, like: B.Tensor) -> B.Tensor:
        limits = finfo(B.dtype(like))
        return self._quantile(sampling.uniform_(like, limits.tiny, 1 - limits.eps))

    def _log_density(self, z: B.Tensor) -> B.Tensor:
        return -z - exp(-z)

    def _cumulative(self, z: B.Tensor) -> B.Tensor:
        return exp(-exp(-z))

    def _quantile(self, p: B.Tensor) -> B.Tensor:
        return -log(-log(p))
