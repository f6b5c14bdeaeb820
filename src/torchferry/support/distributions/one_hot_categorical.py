"""The categorical distribution, with one-hot samples."""

from typing import Sequence

from .. import _backend as B
from .._ops.reductions import argmax
from .._ops.shorthand import with_gradient_of
from . import constraints
from .categorical import _Die


class OneHotCategorical(_Die):
    support = constraints.one_hot
    has_enumerate_support = True

    @property
    def mean(self) -> B.Tensor:
        return self.probs

    @property
    def mode(self) -> B.Tensor:
        return self._one_hot(argmax(self.probs, -1))

    @property
    def variance(self) -> B.Tensor:
        return self.probs * (1 - self.probs)

    def entropy(self) -> B.Tensor:
        return self._outcome_entropy()

    def sample(self, sample_shape: Sequence[int] = ()) -> B.Tensor:
        return self._one_hot(self._draw_outcomes(sample_shape))

    def log_prob(self, value: B.Tensor) -> B.Tensor:
        return self._log_chance_of(argmax(self._checked(value), -1))

    def enumerate_support(self, expand: bool = True) -> B.Tensor:
        return self._listed(self._one_hot(B.arange(self._num_events, self.probs)), expand)


class OneHotCategoricalStraightThrough(OneHotCategorical):
    has_rsample = True

    def rsample(self, sample_shape: Sequence[int] = ()) -> B.Tensor:
        return with_gradient_of(self.sample(sample_shape), self.probs)
