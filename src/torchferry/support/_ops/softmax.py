"""Softmax and its logarithm."""

from typing import Any, Optional

from .. import _backend as B
from .._core import dtypes
from .._core.kernels import kernel
from .._core.operations import operation
from .._core.promotion import cast, computed_in_float32
from .reductions import _without_drift
from .scans import _along
from .shorthand import require_inexact


def _below_peak(x: B.Tensor, axis: int) -> B.Tensor:
    return x - B.reduce_max(B.detach(x), [axis], True) if B.shape(x)[axis] else x


def _total(weights: B.Tensor, axis: int) -> B.Tensor:
    """Over a language model's vocabulary, a float32 total would lose the many small terms."""
    return _without_drift(weights, [axis], True, B.reduce_sum)


@kernel
@computed_in_float32
def _softmax(x: B.Tensor, axis: int) -> B.Tensor:
    weights = B.exp(_below_peak(x, axis))
    return weights / _total(weights, axis)


@kernel
@computed_in_float32
def _log_softmax(x: B.Tensor, axis: int) -> B.Tensor:
    shifted = _below_peak(x, axis)
    return shifted - B.log(_total(B.exp(shifted), axis))


def _normalised(function: Any, x: B.Tensor, dim: int, dtype: Optional[B.DType]) -> B.Tensor:
    if dtype is None and type(dim) is int and B.dtype(x) is dtypes.float32:
        rank = B.ndim(x)
        if -rank <= dim < rank:
            return function(x, dim % rank)
    x = x if dtype is None else cast(x, dtypes.checked(dtype))
    require_inexact("softmax", x)
    return _along(function, x, dim)


@operation(method=True, autocast="float32 on cuda")
def softmax(input: B.Tensor, dim: int, dtype: Optional[B.DType] = None) -> B.Tensor:
    return _normalised(_softmax, input, dim, dtype)


@operation(method=True, autocast="float32 on cuda")
def log_softmax(input: B.Tensor, dim: int, dtype: Optional[B.DType] = None) -> B.Tensor:
    return _normalised(_log_softmax, input, dim, dtype)
