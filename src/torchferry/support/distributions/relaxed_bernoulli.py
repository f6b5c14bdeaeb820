"""The binary Concrete distribution."""

from typing import Any, Optional, Sequence

from .. import _backend as B
from .._core import draws
from .._core.promotion import as_operand
from .._ops.pointwise import log
from . import constraints
from .bernoulli import _Coin
from .transformed_distribution import _Relaxed
from .transforms import SigmoidTransform
from .utils import _softplus, probs_to_logits


class LogitRelaxedBernoulli(_Coin):
    support = constraints.real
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
        unit = draws.uniform(
            self._extended_shape(sample_shape), B.dtype(self.probs), device=self.probs
        )
        return (probs_to_logits(unit, True) + probs_to_logits(self.probs, True)) / self.temperature

    def log_prob(self, value: B.Tensor) -> B.Tensor:
        gap = self.logits - self._checked(value) * self.temperature
        return log(as_operand(self.temperature, B.dtype(gap), gap)) + gap - _softplus(gap) * 2


class RelaxedBernoulli(_Relaxed):
    support = constraints.unit_interval
    _base, _transform = LogitRelaxedBernoulli, SigmoidTransform
