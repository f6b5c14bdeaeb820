"""The distribution of another's samples, after transforms that keep their rank."""

from typing import Any, Optional, Sequence

from .. import _backend as B
from .._base.errors import refuse
from .._core.arguments import broadcast_shape, is_tensor
from .._core.grad_mode import no_grad
from . import constraints
from .distribution import Distribution
from .independent import Independent
from .transforms import ComposeTransform, Transform
from .utils import _sum_rightmost


class TransformedDistribution(Distribution):
    def __init__(
        self, base_distribution: Distribution, transforms: Any, validate_args: Optional[bool] = None
    ) -> None:
        self.transforms = [transforms] if isinstance(transforms, Transform) else list(transforms)
        if any(each.domain.event_dim != each.codomain.event_dim for each in self.transforms):
            refuse(
                "TransformedDistribution", "transforms that change an event's rank are not ported."
            )
        base = base_distribution
        # Tensors inside a transform may broadcast the samples to a larger batch.
        held: Any = [
            getattr(each, name, None) for each in self.transforms for name in ("loc", "scale")
        ]
        shape = broadcast_shape(base._extended_shape(), *[B.shape(x) for x in held if is_tensor(x)])
        if shape != base._extended_shape():
            base = base.expand(shape[: len(shape) - len(base.event_shape)])
        missing = self._chain.event_dim - len(base.event_shape)
        self.base_dist = Independent(base, missing) if missing > 0 else base
        self.has_rsample = base.has_rsample
        super().__init__(self.base_dist.batch_shape, self.base_dist.event_shape, validate_args)

    @property
    def _chain(self) -> ComposeTransform:
        return ComposeTransform(self.transforms)

    @property
    def support(self) -> Any:
        if not self.transforms:
            return self.base_dist.support
        last = self.transforms[-1].codomain
        return constraints.independent(last, len(self.event_shape) - last.event_dim)

    def expand(self, batch_shape: Sequence[int], _instance: Any = None) -> Any:
        new = super().expand(batch_shape, _instance)
        new.base_dist = self.base_dist.expand(batch_shape)
        return new

    def sample(self, sample_shape: Sequence[int] = ()) -> B.Tensor:
        with no_grad():
            return self._chain(self.base_dist.sample(sample_shape))

    def rsample(self, sample_shape: Sequence[int] = ()) -> B.Tensor:
        return self._chain(self.base_dist.rsample(sample_shape))

    def log_prob(self, value: B.Tensor) -> B.Tensor:
        y = self._checked(value)
        total: Any = 0
        for transform in reversed(self.transforms):
            x = transform.inv(y)
            stretch = transform.log_abs_det_jacobian(x, y)
            y, total = (
                x,
                total - _sum_rightmost(stretch, len(self.event_shape) - transform.event_dim),
            )
        return self.base_dist.log_prob(y) + total

    def _oriented(self, p: B.Tensor) -> B.Tensor:
        direction = self._chain.sign
        return p if not is_tensor(direction) and direction == 1 else (p - 0.5) * direction + 0.5

    def cdf(self, value: B.Tensor) -> B.Tensor:
        return self._oriented(self.base_dist.cdf(self._chain.inv(value)))

    def icdf(self, value: B.Tensor) -> B.Tensor:
        return self._chain(self.base_dist.icdf(self._oriented(value)))


class _Relaxed(TransformedDistribution):
    """A discrete distribution made continuous at a temperature."""

    _base: Any
    _transform: Any

    def __init__(
        self,
        temperature: Any,
        probs: Any = None,
        logits: Any = None,
        validate_args: Optional[bool] = None,
    ) -> None:
        base = self._base(temperature, probs, logits, validate_args)
        super().__init__(base, self._transform(), validate_args)

    temperature = property(lambda self: self.base_dist.temperature)
    probs = property(lambda self: self.base_dist.probs)
    logits = property(lambda self: self.base_dist.logits)
