"""The binomial distribution."""

from typing import Any, Optional, Sequence

from .. import _backend as B
from .._core.arguments import broadcast
from .._core.promotion import as_operand, cast
from .._ops import rejection
from .._ops.gamma import lgamma
from .._ops.pointwise import clamp, exp
from .._ops.reductions import amax, amin
from .._ops.reductions import sum as _sum
from . import constraints
from .bernoulli import _Coin
from .utils import broadcast_all


class Binomial(_Coin):
    arg_constraints = {**_Coin.arg_constraints, "total_count": constraints.nonnegative_integer}
    has_enumerate_support = True

    def __init__(
        self,
        total_count: Any = 1,
        probs: Any = None,
        logits: Any = None,
        validate_args: Optional[bool] = None,
    ) -> None:
        given = self._choose_parameter(probs, logits)
        self.total_count, given = broadcast_all(
            as_operand(total_count, B.dtype(given), given), given
        )
        probs, logits = (None, given) if probs is None else (given, None)
        super().__init__(probs, logits, validate_args)

    @property
    def support(self) -> Any:
        return constraints.integer_interval(0, self.total_count)

    @property
    def mean(self) -> B.Tensor:
        return self.total_count * self.probs

    @property
    def mode(self) -> B.Tensor:
        return clamp(B.floor((self.total_count + 1) * self.probs), None, self.total_count)

    @property
    def variance(self) -> B.Tensor:
        return self.mean * (1 - self.probs)

    def entropy(self) -> B.Tensor:
        log_chances = self.log_prob(self.enumerate_support(False))
        return -_sum(exp(log_chances) * log_chances, 0)

    def sample(self, sample_shape: Sequence[int] = ()) -> B.Tensor:
        return rejection.binomial(
            broadcast(self.total_count, self._extended_shape(sample_shape)), self.probs
        )

    def log_prob(self, value: B.Tensor) -> B.Tensor:
        failures = self.total_count - self._checked(value)
        ways = lgamma(self.total_count + 1) - lgamma(value + 1) - lgamma(failures + 1)
        return ways + self._log_chance(value, failures)

    def enumerate_support(self, expand: bool = True) -> B.Tensor:
        count = int(amax(self.total_count))
        if int(amin(self.total_count)) != count:
            raise NotImplementedError("enumerate_support needs one total_count for the whole batch")
        return self._listed(
            cast(B.arange(count + 1, self.total_count), B.dtype(self.total_count)), expand
        )
