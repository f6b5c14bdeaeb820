"""A mixture whose components are the last batch axis of one distribution."""

from typing import Any, Optional, Sequence

from .. import _backend as B
from .._ops.gathering import take_along_dim
from .._ops.reductions import logsumexp
from .._ops.reductions import sum as _sum
from .._ops.shorthand import drop_axis, insert_axis
from .._ops.softmax import log_softmax
from .categorical import Categorical
from .distribution import Distribution


class MixtureSameFamily(Distribution):
    def __init__(
        self,
        mixture_distribution: Categorical,
        component_distribution: Distribution,
        validate_args: Optional[bool] = None,
    ) -> None:
        self.mixture_distribution, self.component_distribution = (
            mixture_distribution,
            component_distribution,
        )
        batch = component_distribution.batch_shape
        if (
            not isinstance(mixture_distribution, Categorical)
            or batch[-1:] != mixture_distribution.param_shape[-1:]
        ):
            raise ValueError(
                "the mixture must be a Categorical with one outcome for each component"
            )
        super().__init__(batch[:-1], component_distribution.event_shape, validate_args)
        self._axis = -1 - len(self.event_shape)

    def expand(self, batch_shape: Sequence[int], _instance: Any = None) -> Any:
        new, components = super().expand(batch_shape, _instance), self.component_distribution
        new.mixture_distribution = self.mixture_distribution.expand(batch_shape)
        new.component_distribution = components.expand((*batch_shape, components.batch_shape[-1]))
        return new

    def _over_events(self, x: B.Tensor) -> B.Tensor:
        return B.reshape(x, (*B.shape(x), *[1] * len(self.event_shape)))

    def _averaged(self, values: B.Tensor) -> B.Tensor:
        return _sum(self._over_events(self.mixture_distribution.probs) * values, self._axis)

    @property
    def mean(self) -> B.Tensor:
        return self._averaged(self.component_distribution.mean)

    @property
    def variance(self) -> B.Tensor:
        gaps = self.component_distribution.mean - insert_axis(self.mean, self._axis)
        return self._averaged(self.component_distribution.variance + gaps * gaps)

    def sample(self, sample_shape: Sequence[int] = ()) -> B.Tensor:
        chosen = self.mixture_distribution.expand(self.batch_shape).sample(sample_shape)
        candidates = self.component_distribution.sample(sample_shape)
        index = self._over_events(insert_axis(chosen, -1))
        return drop_axis(take_along_dim(candidates, index, self._axis), self._axis)

    def log_prob(self, x: B.Tensor) -> B.Tensor:
        each = self.component_distribution.log_prob(insert_axis(x, self._axis))
        return logsumexp(each + log_softmax(self.mixture_distribution.logits, -1), -1)

    def cdf(self, x: B.Tensor) -> B.Tensor:
        return self._averaged(self.component_distribution.cdf(insert_axis(x, self._axis)))
