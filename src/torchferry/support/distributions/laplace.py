"""The Laplace distribution."""

import math

from .. import _backend as B
from .._ops import sampling
from .._ops.conversion import finfo
from .._ops.exponentials import expm1, log1p
from .._ops.pointwise import sign
from .distribution import _LocationScale


class Laplace(_LocationScale):
    _moments = (0.0, 2.0, 1 + math.log(2))

    def _noise(self, like: B.Tensor) -> B.Tensor:
        return self._from_signed(sampling.uniform_(like, finfo(B.dtype(like)).eps - 1, 1))

    def _from_signed(self, u: B.Tensor) -> B.Tensor:
        return -sign(u) * log1p(-B.absolute(u))

    def _log_density(self, z: B.Tensor) -> B.Tensor:
        return -B.absolute(z) - math.log(2)

    def _cumulative(self, z: B.Tensor) -> B.Tensor:
        return 0.5 - sign(z) * expm1(-B.absolute(z)) * 0.5

    def _quantile(self, p: B.Tensor) -> B.Tensor:
        return self._from_signed(p * 2 - 1)
