"""The base class: shapes, checks of arguments, and what follows from other methods."""

import copy
from typing import Any, List, Optional, Sequence, Tuple

from .. import _backend as B
from .._core.arguments import broadcast, is_tensor
from .._core.grad_mode import no_grad
from .._core.results import Size
from .._ops.pointwise import exp, log, sqrt
from .._ops.shorthand import holds_anywhere
from . import constraints
from .utils import broadcast_all


class Distribution:
    has_rsample = False
    has_enumerate_support = False
    arg_constraints: Any = {}
    support: Any = None
    _validate_args = __debug__

    @staticmethod
    def set_default_validate_args(value: bool) -> None:
        Distribution._validate_args = bool(value)

    def __init__(
        self,
        batch_shape: Sequence[int] = (),
        event_shape: Sequence[int] = (),
        validate_args: Optional[bool] = None,
    ) -> None:
        self._batch_shape, self._event_shape = Size(batch_shape), Size(event_shape)
        if validate_args is not None:
            self._validate_args = validate_args
        for name, constraint in self._stored_parameters() if self._validate_args else ():
            self._require(constraint, vars(self)[name], f"parameter {name}")

    def _stored_parameters(self) -> List[Tuple[str, Any]]:
        return [item for item in self.arg_constraints.items() if is_tensor(vars(self).get(item[0]))]

    def _require(self, constraint: Any, value: B.Tensor, what: str) -> None:
        if holds_anywhere(~constraint.check(B.detach(value))):
            raise ValueError(
                f"Expected {what} of distribution {type(self).__name__} to satisfy the constraint "
                f"{constraint!r}, but found invalid values:\n{value}"
            )

    def _validate_sample(self, value: B.Tensor) -> None:
        if not is_tensor(value):
            raise ValueError("The value argument to log_prob must be a Tensor")
        shape = B.shape(value)
        if shape[len(shape) - len(self.event_shape) :] != self.event_shape:
            raise ValueError(f"The shape {list(shape)} must end in {list(self.event_shape)}")
        if self.support is not None:
            self._require(self.support, value, "the value argument")

    def _checked(self, value: B.Tensor) -> B.Tensor:
        if self._validate_args:
            self._validate_sample(value)
        return value

    @property
    def batch_shape(self) -> Size:
        return self._batch_shape

    @property
    def event_shape(self) -> Size:
        return self._event_shape

    def _extended_shape(self, sample_shape: Sequence[int] = ()) -> Size:
        return Size([*sample_shape, *self._batch_shape, *self._event_shape])

    def _get_checked_instance(self, cls: type, _instance: Any = None) -> Any:
        return copy.copy(self) if _instance is None else _instance

    def expand(self, batch_shape: Sequence[int], _instance: Any = None) -> Any:
        new = self._get_checked_instance(type(self), _instance)
        new._batch_shape = Size(batch_shape)
        for name, constraint in self._stored_parameters():
            shape = B.shape(vars(self)[name])
            event = shape[len(shape) - constraint.event_dim :]
            vars(new)[name] = broadcast(vars(self)[name], (*batch_shape, *event))
        return new

    def sample(self, sample_shape: Sequence[int] = ()) -> B.Tensor:
        with no_grad():
            return self.rsample(sample_shape)

    def sample_n(self, n: int) -> B.Tensor:
        return self.sample((n,))

    @property
    def stddev(self) -> B.Tensor:
        return sqrt(self.variance)

    def perplexity(self) -> B.Tensor:
        return exp(self.entropy())

    def _undefined(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not define this")

    rsample: Any = _undefined
    log_prob: Any = _undefined
    cdf: Any = _undefined
    icdf: Any = _undefined
    entropy: Any = _undefined
    enumerate_support: Any = _undefined
    mean: Any = property(_undefined)
    mode: Any = property(_undefined)
    variance: Any = property(_undefined)

    def _listed(self, values: B.Tensor, expand: bool) -> B.Tensor:
        """`enumerate_support`, given the values along a first axis."""
        count, batch = B.shape(values)[0], self.batch_shape
        values = B.reshape(values, (count, *[1] * len(batch), *self.event_shape))
        return broadcast(values, self._extended_shape((count,))) if expand else values

    def __repr__(self) -> str:
        shown = (
            f"{name}: {Size(B.shape(vars(self)[name]))}" for name, _ in self._stored_parameters()
        )
        return f"{type(self).__name__}({', '.join(shown)})"


class _LocationScale(Distribution):
    """`loc + scale * z`. A subclass describes z."""

    arg_constraints = {"loc": constraints.real, "scale": constraints.positive}
    support = constraints.real
    has_rsample = True
    # The mean, variance and entropy of z.
    _moments: Tuple[float, float, float]
    _noise: Any
    _log_density: Any
    _cumulative: Any
    _quantile: Any

    def __init__(self, loc: Any, scale: Any, validate_args: Optional[bool] = None) -> None:
        self.loc, self.scale = broadcast_all(loc, scale)
        super().__init__(B.shape(self.loc), validate_args=validate_args)

    @property
    def mean(self) -> B.Tensor:
        return self.loc + self.scale * self._moments[0] if self._moments[0] else self.loc

    @property
    def mode(self) -> B.Tensor:
        return self.loc

    @property
    def variance(self) -> B.Tensor:
        return self.scale * self.scale * self._moments[1]

    def entropy(self) -> B.Tensor:
        return log(self.scale) + self._moments[2]

    def rsample(self, sample_shape: Sequence[int] = ()) -> B.Tensor:
        blank = B.full(self._extended_shape(sample_shape), 0, B.dtype(self.loc), self.loc)
        return self.loc + self._noise(blank) * self.scale

    def log_prob(self, value: B.Tensor) -> B.Tensor:
        return self._log_density((self._checked(value) - self.loc) / self.scale) - log(self.scale)

    def cdf(self, value: B.Tensor) -> B.Tensor:
        return self._cumulative((self._checked(value) - self.loc) / self.scale)

    def icdf(self, value: B.Tensor) -> B.Tensor:
        return self.loc + self._quantile(value) * self.scale
