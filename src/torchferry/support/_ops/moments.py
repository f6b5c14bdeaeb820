"""Variance, covariance and their kin."""

from typing import Any, Optional, Sequence

from .. import _backend as B
from .._core import dtypes
from .._core.arguments import count_of
from .._core.operations import operation
from .._core.promotion import cast, computed_in_float32, floating
from .complexes import conj
from .pointwise import clamp
from .reductions import _mean, _reduced_count, mean
from .shorthand import (
    choose,
    flat,
    holds_anywhere,
    is_complex_valued,
    is_differentiated,
    reduce_over,
    require_inexact,
    require_rank,
    transposed,
)


def _squared_size(x: B.Tensor) -> B.Tensor:
    x = B.absolute(x) if is_complex_valued(x) else x
    return B.multiply(x, x)


def _root(x: B.Tensor) -> B.Tensor:
    """A square root whose gradient at zero is zero, as PyTorch's norms and deviations have."""
    if not is_differentiated(x):
        return B.sqrt(x)
    zero = x == 0
    return choose(zero, 0, B.sqrt(choose(zero, 1, x)))


@computed_in_float32
def _spread(x: B.Tensor, axes: Sequence[int], keep: bool, correction: Any, root: bool) -> B.Tensor:
    squares = _squared_size(x - _mean(x, axes, True))
    count = _reduced_count(x, axes)
    freedom = max(count - correction, 0) if isinstance(count, int) else count - correction
    variance = B.reduce_sum(squares, axes, keep) / freedom
    return _root(variance) if root else variance


def _dispersion(root: bool, with_mean: bool) -> Any:
    def dispersion(
        input: B.Tensor,
        dim: Any = None,
        unbiased: Optional[bool] = None,
        keepdim: bool = False,
        *,
        correction: Any = None,
    ) -> Any:
        require_inexact("std and var", input)
        if isinstance(dim, bool):
            dim, unbiased = None, dim
        if correction is None:
            correction = 1 if unbiased is None else int(unbiased)
        elif unbiased is not None:
            raise TypeError("give either unbiased or correction")
        spread = reduce_over(_spread, input, dim, keepdim, correction, root)
        return (spread, mean(input, dim, keepdim)) if with_mean else spread

    return dispersion


var = operation(_dispersion(root=False, with_mean=False), method=True)
std = operation(_dispersion(root=True, with_mean=False), method=True)
var_mean = operation(_dispersion(root=False, with_mean=True))
std_mean = operation(_dispersion(root=True, with_mean=True))


@operation(method=True)
def cov(
    input: B.Tensor, *, correction: int = 1, fweights: Any = None, aweights: Any = None
) -> B.Tensor:
    require_rank("cov", input, 0, 1, 2)
    x = floating(input if B.ndim(input) == 2 else B.reshape(input, (1, count_of(input))))
    real = dtypes.real_of(B.dtype(x))
    ones = B.full(B.shape(x)[1:], 1, real, input)
    for w in (fweights, aweights):
        if w is not None and (B.shape(flat(w)) != B.shape(ones) or holds_anywhere(w < 0)):
            raise RuntimeError("cov needs one weight for each observation, and none negative")
    frequency, reliability = [
        ones if w is None else cast(flat(w), real) for w in (fweights, aweights)
    ]
    weights = frequency * reliability
    total = B.reduce_sum(weights, [0], False)
    centred = x - B.reduce_sum(x * weights, [1], True) / total
    lost = 1 if aweights is None else B.reduce_sum(weights * reliability, [0], False) / total
    result = B.matmul(centred, conj(transposed(centred * weights))) / clamp(
        total - lost * correction, 0
    )
    return B.reshape(result, ()) if B.shape(x)[0] == 1 else result


@operation(method=True)
def corrcoef(input: B.Tensor) -> B.Tensor:
    covariance = cov(input)
    if not B.ndim(covariance):
        return covariance / covariance
    size = B.shape(covariance)[0]
    deviation = B.sqrt(B.take(flat(covariance), 0, B.arange(size, input) * (size + 1)))
    return clamp(covariance / B.reshape(deviation, (size, 1)) / deviation, -1, 1)
