"""The Concrete, or Gumbel-softmax, distribution."""

import math
from typing import Any, Optional, Sequence

from .. import _backend as B
from .._core import draws
from .._core.promotion import as_operand
from .._ops.pointwise import log
from .._ops.reductions import sum as _sum
from .._ops.softmax import log_softmax
from . import constraints
from .categorical import _Die
from .transformed_distribution import _Relaxed
from .transforms import ExpTransform
from .utils import clamp_probs


class ExpRelaxedCategorical(_Die):
    support = constraints.real_vector
    has_rsample = True

    def __init__(
        self,
        temperature: Any,
        probs: Any = None,
        logits: Any = None,
        validate_args: Optional[bool] = None,
    ) -> None:
        self.temperature = temperature
        super().__init__(probs, logits, validate_args)

    def rsample(self, sample_shape: Sequence[int] = ()) -> B.Tensor:
        unit = clamp_probs(
            draws.uniform(
                self._extended_shape(sample_shape), B.dtype(self.logits), device=self.logits
            )
        )
        return log_softmax((self.logits - log(-log(unit))) / self.temperature, -1)

    def log_prob(self, value: B.Tensor) -> B.Tensor:
        scores = log_softmax(self.logits - self._checked(value) * self.temperature, -1)
        stretch = log(as_operand(self.temperature, B.dtype(scores), scores)) * (
            self._num_events - 1
        )
        return _sum(scores, -1) + stretch + math.lgamma(self._num_events)


class RelaxedOneHotCategorical(_Relaxed):
    support = constraints.simplex
    _base, _transform = ExpRelaxedCategorical, ExpTransform
