"""The multinomial distribution."""

import math
from typing import Any, Optional, Sequence

from .. import _backend as B
from .._ops.gamma import lgamma
from .._ops.pointwise import exp, isinf
from .._ops.reductions import sum as _sum
from .._ops.scattering import scatter_add
from .._ops.shorthand import choose, move_axis
from . import constraints
from .binomial import Binomial
from .categorical import _Die


class Multinomial(_Die):
    support = constraints.independent(constraints.nonnegative, 1)

    def __init__(
        self,
        total_count: int = 1,
        probs: Any = None,
        logits: Any = None,
        validate_args: Optional[bool] = None,
    ) -> None:
        self.total_count = total_count
        super().__init__(probs, logits, validate_args)

    @property
    def mean(self) -> B.Tensor:
        return self.probs * self.total_count

    @property
    def variance(self) -> B.Tensor:
        return self.mean * (1 - self.probs)

    def entropy(self) -> B.Tensor:
        counts = Binomial(self.total_count, self.probs, validate_args=False)
        values = counts.enumerate_support(False)
        expected = _sum(exp(counts.log_prob(values)) * lgamma(values + 1), (0, -1))
        return (
            self._outcome_entropy() * self.total_count
            + expected
            - math.lgamma(self.total_count + 1)
        )

    def sample(self, sample_shape: Sequence[int] = ()) -> B.Tensor:
        outcomes = move_axis(self._draw_outcomes((self.total_count, *sample_shape)), 0, -1)
        counts = B.full(self._extended_shape(sample_shape), 0, B.dtype(self.probs), self.probs)
        return scatter_add(
            counts, -1, outcomes, B.full(B.shape(outcomes), 1, B.dtype(counts), counts)
        )

    def log_prob(self, value: B.Tensor) -> B.Tensor:
        logits = choose((self._checked(value) == 0) & isinf(self.logits), 0, self.logits)
        return lgamma(_sum(value, -1) + 1) + _sum(logits * value - lgamma(value + 1), -1)
