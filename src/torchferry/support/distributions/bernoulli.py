"""The Bernoulli distribution."""

from typing import Any, Optional, Sequence

from .. import _backend as B
from .._core.arguments import broadcast
from .._core.promotion import cast
from .._core.results import Size
from .._ops import sampling
from .._ops.shorthand import NAN, choose
from . import constraints
from .distribution import Distribution
from .utils import _Chances, _softplus


class _Coin(_Chances, Distribution):
    """One chance of success for each member of the batch."""

    arg_constraints = {"probs": constraints.unit_interval, "logits": constraints.real}

    def __init__(
        self, probs: Any = None, logits: Any = None, validate_args: Optional[bool] = None
    ) -> None:
        given = self._choose_parameter(probs, logits)
        super().__init__(B.shape(given), validate_args=validate_args)

    @property
    def param_shape(self) -> Size:
        return self.batch_shape

    def _log_chance(self, successes: B.Tensor, failures: Any) -> B.Tensor:
        return -(successes * _softplus(-self.logits) + failures * _softplus(self.logits))


class Bernoulli(_Coin):
    support = constraints.boolean
    has_enumerate_support = True

    @property
    def mean(self) -> B.Tensor:
        return self.probs

    @property
    def mode(self) -> B.Tensor:
        return choose(self.probs == 0.5, NAN, cast(self.probs > 0.5, B.dtype(self.probs)))

    @property
    def variance(self) -> B.Tensor:
        return self.probs * (1 - self.probs)

    def entropy(self) -> B.Tensor:
        return -self._log_chance(self.probs, 1 - self.probs)

    def sample(self, sample_shape: Sequence[int] = ()) -> B.Tensor:
        return sampling.bernoulli(
            broadcast(B.detach(self.probs), self._extended_shape(sample_shape))
        )

    def log_prob(self, value: B.Tensor) -> B.Tensor:
        return self._log_chance(self._checked(value), 1 - value)

    def enumerate_support(self, expand: bool = True) -> B.Tensor:
        return self._listed(cast(B.arange(2, self.probs), B.dtype(self.probs)), expand)
