"""The categorical distribution."""

from typing import Any, Optional, Sequence

from .. import _backend as B
from .._core import dtypes
from .._core.arguments import broadcast, broadcast_shape, product
from .._core.promotion import cast
from .._core.results import Size
from .._ops import sampling
from .._ops.conversion import finfo
from .._ops.gathering import gather
from .._ops.pointwise import clamp
from .._ops.reductions import argmax
from .._ops.reductions import sum as _sum
from .._ops.shorthand import NAN, drop_axis, insert_axis, transposed
from . import constraints
from .distribution import Distribution
from .utils import _Chances


class _Die(_Chances, Distribution):
    """Chances for several outcomes, along the last axis."""

    arg_constraints = {"probs": constraints.simplex, "logits": constraints.real_vector}
    _is_binary = False
    _has_vector_events = True

    def __init__(
        self, probs: Any = None, logits: Any = None, validate_args: Optional[bool] = None
    ) -> None:
        shape = B.shape(self._choose_parameter(probs, logits))
        self._num_events = shape[-1]
        super().__init__(shape[:-1], shape[-1:] if self._has_vector_events else (), validate_args)

    @property
    def param_shape(self) -> Size:
        return Size([*self.batch_shape, self._num_events])

    def _draw_outcomes(self, sample_shape: Sequence[int]) -> B.Tensor:
        rows = B.reshape(self.probs, (product(self.batch_shape), self._num_events))
        chosen = sampling.multinomial(rows, product(sample_shape), True)
        return B.reshape(transposed(chosen), (*sample_shape, *self.batch_shape))

    def _log_chance_of(self, outcomes: B.Tensor) -> B.Tensor:
        shape = broadcast_shape(B.shape(outcomes), self.batch_shape)
        index = insert_axis(broadcast(cast(outcomes, dtypes.int64), shape), -1)
        return drop_axis(gather(broadcast(self.logits, (*shape, self._num_events)), -1, index), -1)

    def _outcome_entropy(self) -> B.Tensor:
        return -_sum(clamp(self.logits, finfo(B.dtype(self.logits)).min) * self.probs, -1)

    def _one_hot(self, outcomes: B.Tensor) -> B.Tensor:
        return cast(
            insert_axis(outcomes, -1) == B.arange(self._num_events, outcomes), B.dtype(self.probs)
        )


class Categorical(_Die):
    has_enumerate_support = True
    _has_vector_events = False

    @property
    def support(self) -> Any:
        return constraints.integer_interval(0, self._num_events - 1)

    @property
    def mean(self) -> B.Tensor:
        return B.full(self.batch_shape, NAN, B.dtype(self.probs), self.probs)

    variance = mean

    @property
    def mode(self) -> B.Tensor:
        return argmax(self.probs, -1)

    def entropy(self) -> B.Tensor:
        return self._outcome_entropy()

    def sample(self, sample_shape: Sequence[int] = ()) -> B.Tensor:
        return self._draw_outcomes(sample_shape)

    def log_prob(self, value: B.Tensor) -> B.Tensor:
        return self._log_chance_of(self._checked(value))

    def enumerate_support(self, expand: bool = True) -> B.Tensor:
        return self._listed(B.arange(self._num_events, self.probs), expand)
