"""Sums, products, extremes and truth over axes."""

import operator
from typing import Any, Optional, Sequence

from .. import _backend as B
from .._core import dtypes
from .._core.arguments import axis_of, is_tensor, product
from .._core.kernels import kernel
from .._core.operations import operation
from .._core.promotion import as_bool, cast, computed_in_float32, floating
from .._core.results import named_result
from .gathering import _take_along
from .pointwise import isinf, isnan, maximum, minimum
from .shorthand import (
    INF,
    choose,
    drop_axis,
    flat,
    insert_axis,
    is_inexact,
    merged_last,
    padded,
    reduce_over,
    reduced_shape,
    require_inexact,
    require_real,
)

_Axes = Sequence[int]
_Max = named_result("max", "values indices")
_Min = named_result("min", "values indices")
_Range = named_result("aminmax", "min max")
_LONG_SUM = 2**14


def _accumulable(x: B.Tensor, dtype: Optional[B.DType]) -> B.Tensor:
    if dtype is not None:
        return cast(x, dtypes.checked(dtype))
    return x if is_inexact(x) else cast(x, dtypes.int64)


def _reduced_count(x: B.Tensor, axes: _Axes) -> int:
    shape = B.shape(x)
    return product(shape[axis] for axis in axes)


def _without_drift(x: B.Tensor, axes: _Axes, keep: bool, add_up: Any) -> B.Tensor:
    """The CPU kernels keep one running total, which loses 1% over a million float32 terms."""
    if (
        B.dtype(x) is dtypes.float32
        and not B.is_traced(x)
        and _reduced_count(x, axes) >= _LONG_SUM
        and B.device_of(x)[0] == "cpu"
    ):
        return cast(add_up(cast(x, dtypes.float64), axes, keep), dtypes.float32)
    return add_up(x, axes, keep)


@operation(method=True, autocast="float32 on cuda")
def sum(
    input: B.Tensor, dim: Any = None, keepdim: bool = False, *, dtype: Optional[B.DType] = None
) -> B.Tensor:
    if dtype is None and type(dim) is int and B.dtype(input) is dtypes.float32:
        shape = B.shape(input)
        size = shape[dim] if -len(shape) <= dim < len(shape) else None
        if type(size) is int and size < _LONG_SUM:
            return B.reduce_sum(input, [dim % len(shape)], bool(keepdim))
    x = _accumulable(input, dtype)
    if B.dtype(x) is dtypes.bool_:
        return reduce_over(_any_true, x, dim, keepdim)
    return reduce_over(_without_drift, x, dim, keepdim, B.reduce_sum)


@operation(method=True)
def nansum(
    input: B.Tensor, dim: Any = None, keepdim: bool = False, *, dtype: Optional[B.DType] = None
) -> B.Tensor:
    return sum(choose(isnan(input), 0, input), dim, keepdim, dtype=dtype)


@kernel
@computed_in_float32
def _mean(x: B.Tensor, axes: _Axes, keep: bool) -> B.Tensor:
    return B.reduce_sum(x, axes, keep) / _reduced_count(x, axes)


@operation(method=True)
def mean(
    input: B.Tensor, dim: Any = None, keepdim: bool = False, *, dtype: Optional[B.DType] = None
) -> B.Tensor:
    x = input if dtype is None else cast(input, dtypes.checked(dtype))
    require_inexact("mean", x)
    return reduce_over(_without_drift, x, dim, keepdim, _mean)


@operation(method=True)
def nanmean(
    input: B.Tensor, dim: Any = None, keepdim: bool = False, *, dtype: Optional[B.DType] = None
) -> B.Tensor:
    require_inexact("nanmean", input)
    return nansum(input, dim, keepdim, dtype=dtype) / sum(~isnan(input), dim, keepdim)


@kernel
@computed_in_float32
def _prod(x: B.Tensor, axes: _Axes, keep: bool) -> B.Tensor:
    """By halves, which keeps the gradient exact where a factor is zero."""
    factors = merged_last(x, axes)
    last, size = B.ndim(factors) - 1, operator.index(B.shape(factors)[-1])
    width = 1 << (size - 1).bit_length() if size > 1 else 2
    factors = padded(factors, last, 0, width - size, 1)
    while width > 1:
        width //= 2
        factors = B.take_range(factors, last, 0, width) * B.take_range(
            factors, last, width, 2 * width
        )
    return B.reshape(factors, reduced_shape(x, axes, keep))


@operation(method=True, autocast="float32")
def prod(
    input: B.Tensor, dim: Any = None, keepdim: bool = False, *, dtype: Optional[B.DType] = None
) -> B.Tensor:
    return reduce_over(_prod, _accumulable(input, dtype), dim, keepdim)


@kernel
def _any_true(mask: B.Tensor, axes: _Axes, keep: bool) -> B.Tensor:
    return B.reduce_sum(B.cast(mask, dtypes.int64), axes, keep) > 0


def _all_true(mask: B.Tensor, axes: _Axes, keep: bool) -> B.Tensor:
    return ~_any_true(~mask, axes, keep)


def _truth(function: Any, x: B.Tensor, dim: Any, keepdim: bool) -> B.Tensor:
    # Unlike other reductions, these take an empty list of dims to mean none.
    if isinstance(dim, (tuple, list)) and not dim:
        result = B.clone(as_bool(x))
    else:
        result = reduce_over(function, as_bool(x), dim, keepdim)
    return B.cast(result, dtypes.uint8) if B.dtype(x) is dtypes.uint8 else result


@operation(method=True)
def any(input: B.Tensor, dim: Any = None, keepdim: bool = False) -> B.Tensor:
    return _truth(_any_true, input, dim, keepdim)


@operation(method=True)
def all(input: B.Tensor, dim: Any = None, keepdim: bool = False) -> B.Tensor:
    return _truth(_all_true, input, dim, keepdim)


@operation(method=True)
def count_nonzero(input: B.Tensor, dim: Any = None) -> B.Tensor:
    return sum(as_bool(input), dim)


def _order_reversed(x: B.Tensor) -> B.Tensor:
    """Its own inverse. Negating an integer would overflow."""
    return -x if is_inexact(x) else B.bitwise_not(x)


def _check_comparable(x: B.Tensor, axes: _Axes) -> None:
    require_real("an extreme", x)
    if _reduced_count(x, axes) == 0:
        raise IndexError("an extreme needs the reduced dimensions to have non-zero size")


def _largest(x: B.Tensor, axes: _Axes, keep: bool) -> B.Tensor:
    _check_comparable(x, axes)
    return B.reduce_max(x, axes, keep)


@operation(method=True)
def amax(input: B.Tensor, dim: Any = (), keepdim: bool = False) -> B.Tensor:
    return reduce_over(_largest, input, dim, keepdim)


@operation(method=True)
def amin(input: B.Tensor, dim: Any = (), keepdim: bool = False) -> B.Tensor:
    return _order_reversed(amax(_order_reversed(input), dim, keepdim))


@operation(method=True)
def aminmax(input: B.Tensor, *, dim: Any = None, keepdim: bool = False) -> Any:
    return _Range(amin(input, dim, keepdim), amax(input, dim, keepdim))


@kernel
def _first_largest(x: B.Tensor, axis: int) -> B.Tensor:
    """The first NaN wins. Keeps the axis."""
    if not is_inexact(x):
        return insert_axis(B.argmax(cast(x, dtypes.int64), axis), axis)
    missing = isnan(x)
    keys = B.where(_any_true(missing, [axis], True), cast(missing, B.dtype(x)), x)
    return insert_axis(B.argmax(keys, axis), axis)


def _position_of_largest(x: B.Tensor, axes: _Axes, keep: bool) -> B.Tensor:
    _check_comparable(x, axes)
    keys, axis = (x, axes[0]) if len(axes) == 1 else (flat(x), 0)
    return B.reshape(_first_largest(B.detach(keys), axis), reduced_shape(x, axes, keep))


def _single(dim: Any, x: B.Tensor) -> Optional[int]:
    return None if dim is None else axis_of(dim, B.ndim(x))


@operation(method=True)
def argmax(input: B.Tensor, dim: Optional[int] = None, keepdim: bool = False) -> B.Tensor:
    return reduce_over(_position_of_largest, input, _single(dim, input), keepdim)


@operation(method=True)
def argmin(input: B.Tensor, dim: Optional[int] = None, keepdim: bool = False) -> B.Tensor:
    return argmax(_order_reversed(B.detach(input)), dim, keepdim)


def _values_and_indices(x: B.Tensor, axes: _Axes, keep: bool, locate: Any) -> Any:
    """`locate(x, axis, True)` gives the position of one element along the axis."""
    indices = locate(x, axes[0], True)
    found = _take_along(x, axes[0], indices), indices
    return found if keep else [drop_axis(each, axes[0]) for each in found]


@operation(method=True)
def max(input: B.Tensor, dim: Any = None, keepdim: bool = False, *, other: Any = None) -> Any:
    if is_tensor(dim) or other is not None:
        return maximum(input, dim if other is None else other)
    if dim is None:
        return amax(input, (), keepdim)
    return _Max(*reduce_over(_values_and_indices, input, _single(dim, input), keepdim, argmax))


@operation(method=True)
def min(input: B.Tensor, dim: Any = None, keepdim: bool = False, *, other: Any = None) -> Any:
    if is_tensor(dim) or other is not None:
        return minimum(input, dim if other is None else other)
    if dim is None:
        return amin(input, (), keepdim)
    return _Min(*reduce_over(_values_and_indices, input, _single(dim, input), keepdim, argmin))


@computed_in_float32
def _logsumexp(x: B.Tensor, axes: _Axes, keep: bool) -> B.Tensor:
    if _reduced_count(x, axes) == 0:
        return B.reduce_sum(x, axes, keep) - INF
    peak = B.reduce_max(B.detach(x), axes, True)
    peak = choose(isinf(peak), 0, peak)
    total = B.log(B.reduce_sum(B.exp(x - peak), axes, keep))
    return total + B.reshape(peak, B.shape(total))


@operation(method=True, autocast="float32 on cuda")
def logsumexp(input: B.Tensor, dim: Any, keepdim: bool = False) -> B.Tensor:
    return reduce_over(_logsumexp, floating(input), dim, keepdim)
