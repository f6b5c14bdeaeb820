"""Helpers for writing a distribution."""

from typing import Any, Callable, Sequence, Tuple

from .. import _backend as B
from .._core import dtypes
from .._core.arguments import broadcast, broadcast_shape, is_tensor
from .._core.grad_mode import enable_grad
from .._core.promotion import as_operand, first_tensor
from .._ops import sampling
from .._ops.conversion import finfo
from .._ops.exponentials import log1p, logaddexp
from .._ops.pointwise import clamp, log, sigmoid
from .._ops.reductions import sum as _sum
from .._ops.softmax import log_softmax, softmax


def broadcast_all(*values: Any) -> Tuple[B.Tensor, ...]:
    dtype = next((B.dtype(value) for value in values if is_tensor(value)), dtypes.default())
    tensors = [
        value if is_tensor(value) else as_operand(value, dtype, first_tensor(*values))
        for value in values
    ]
    shape = broadcast_shape(*map(B.shape, tensors))
    return tuple(broadcast(x, shape) for x in tensors)


def _standard_normal(shape: Sequence[int], dtype: B.DType, device: Any) -> B.Tensor:
    return sampling.randn(tuple(shape), dtype=dtype, device=device)


def _sum_rightmost(value: B.Tensor, dim: int) -> B.Tensor:
    return _sum(value, list(range(-dim, 0))) if dim else value


def _softplus(x: B.Tensor) -> B.Tensor:
    return logaddexp(x, B.full((), 0, B.dtype(x), x))


def logits_to_probs(logits: B.Tensor, is_binary: bool = False) -> B.Tensor:
    return sigmoid(logits) if is_binary else softmax(logits, -1)


def clamp_probs(probs: B.Tensor) -> B.Tensor:
    eps = finfo(B.dtype(probs)).eps
    return clamp(probs, eps, 1 - eps)


def probs_to_logits(probs: B.Tensor, is_binary: bool = False) -> B.Tensor:
    safe = clamp_probs(probs)
    return log(safe) - log1p(-safe) if is_binary else log(safe)


class lazy_property:
    """Computed on first use, with gradients on, and then kept."""

    def __init__(self, wrapped: Callable[[Any], Any]) -> None:
        self.wrapped = wrapped

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        if instance is None:
            return self
        with enable_grad():
            value = vars(instance)[self.wrapped.__name__] = self.wrapped(instance)
        return value


class _Chances:
    """A distribution that is given either `probs` or `logits`, and offers both."""

    _is_binary = True

    def _choose_parameter(self, probs: Any, logits: Any) -> B.Tensor:
        if (probs is None) == (logits is None):
            raise ValueError("Either `probs` or `logits` must be specified, but not both.")
        (given,) = broadcast_all(logits if probs is None else probs)
        if not self._is_binary:
            if not B.ndim(given):
                raise ValueError("`probs` and `logits` must be at least one-dimensional.")
            given = log_softmax(given, -1) if probs is None else given / _sum(given, -1, True)
        vars(self)["logits" if probs is None else "probs"] = given
        return given

    @lazy_property
    def probs(self) -> B.Tensor:
        return logits_to_probs(self.logits, self._is_binary)

    @lazy_property
    def logits(self) -> B.Tensor:
        return probs_to_logits(self.probs, self._is_binary)
