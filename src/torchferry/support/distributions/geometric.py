"""The number of failures before the first success."""

from typing import Sequence

from .. import _backend as B
from .._ops import sampling
from .._ops.conversion import finfo
from .._ops.exponentials import log1p
from .._ops.pointwise import log
from .._ops.shorthand import choose, filled_like
from . import constraints
from .bernoulli import _Coin


class Geometric(_Coin):
    support = constraints.nonnegative_integer

    @property
    def mean(self) -> B.Tensor:
        return 1 / self.probs - 1

    @property
    def mode(self) -> B.Tensor:
        return filled_like(self.probs, 0)

    @property
    def variance(self) -> B.Tensor:
        return self.mean / self.probs

    def entropy(self) -> B.Tensor:
        return -self._log_chance(self.probs, 1 - self.probs) / self.probs

    def sample(self, sample_shape: Sequence[int] = ()) -> B.Tensor:
        blank = B.full(self._extended_shape(sample_shape), 0, B.dtype(self.probs), self.probs)
        unit = sampling.uniform_(blank, finfo(B.dtype(blank)).tiny, 1)
        return B.floor(log(unit) / log1p(-B.detach(self.probs)))

    def log_prob(self, value: B.Tensor) -> B.Tensor:
        return log1p(-choose(self._checked(value) == 0, 0, self.probs)) * value + log(self.probs)
