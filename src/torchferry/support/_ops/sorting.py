"""Sorting, and the statistics that come from an order."""

from typing import Any, Optional, Sequence

from .. import _backend as B
from .._core import dtypes
from .._core.arguments import axis_of, count_of
from .._core.kernels import kernel
from .._core.operations import operation
from .._core.promotion import as_operand, cast
from .._core.results import named_result
from .gathering import gather
from .pointwise import ceil, isnan, lerp, round
from .reductions import _any_true, _values_and_indices, argmax, sum
from .scans import _along, cummax
from .shorthand import (
    NAN,
    choose,
    flat,
    holds_anywhere,
    is_differentiated,
    is_floating,
    merged_last,
    move_axis,
    padded,
    positions_along,
    reduce_over,
    reduced_shape,
    require_rank,
    require_real,
    reversed_along,
    with_an_axis,
    with_gradient_of,
)

_Sort = named_result("sort", "values indices")
_TopK = named_result("topk", "values indices")
_KthValue = named_result("kthvalue", "values indices")
_Median = named_result("median", "values indices")
_Mode = named_result("mode", "values indices")


def _order(x: B.Tensor, axis: int, descending: bool) -> B.Tensor:
    """Always stable. NaN counts as the largest value."""
    require_real("sorting", x)
    if not count_of(x):
        return B.full(B.shape(x), 0, dtypes.int64, x)
    if not descending:
        return B.argsort(x, axis)
    return (B.shape(x)[axis] - 1) - reversed_along(B.argsort(reversed_along(x, axis), axis), axis)


@operation(method=True)
def argsort(
    input: B.Tensor, dim: int = -1, descending: bool = False, *, stable: bool = False
) -> B.Tensor:
    return _along(_order, B.detach(input), dim, descending)


@operation(method=True)
def sort(input: B.Tensor, dim: int = -1, descending: bool = False, *, stable: bool = False) -> Any:
    indices = argsort(input, dim, descending)
    return _Sort(gather(input, dim, indices), indices)


@operation(method=True)
def msort(input: B.Tensor) -> B.Tensor:
    return sort(input, 0).values


@kernel
def _top_positions(x: B.Tensor, axis: int, k: int, largest: bool) -> B.Tensor:
    return B.compact(B.take_range(_order(x, axis, largest), axis, 0, k))


@operation(method=True)
def topk(input: B.Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> Any:
    """Always sorted, which is one of the orders that `sorted=False` allows."""
    k, axis = B.as_size(k), axis_of(-1 if dim is None else dim, B.ndim(input))
    size = B.shape(with_an_axis(input))[axis]
    if k < 0 or (isinstance(size, int) and k > size):
        raise RuntimeError("selected index k out of range")
    indices = _along(_top_positions, B.detach(input), axis, k if B.ndim(input) else 1, largest)
    return _TopK(gather(input, axis, indices), indices)


def _select(locate: Any, x: B.Tensor, dim: int, keepdim: bool) -> Any:
    axis = axis_of(dim, B.ndim(x))
    if B.shape(with_an_axis(x))[axis] == 0:
        raise IndexError(f"Expected reduction dim {axis} to have non-zero size")
    return reduce_over(_values_and_indices, x, axis, keepdim, locate)


@operation(method=True)
def kthvalue(input: B.Tensor, k: int, dim: int = -1, keepdim: bool = False) -> Any:
    def locate(x: B.Tensor, axis: int, _: bool) -> B.Tensor:
        if not 1 <= k <= B.shape(x)[axis]:
            raise RuntimeError("kthvalue: selected number k out of range")
        return B.take_range(argsort(x, axis), axis, B.as_size(k) - 1, B.as_size(k))

    return _KthValue(*_select(locate, input, dim, keepdim))


def _middle_of_numbers(x: B.Tensor, axis: int, _: bool) -> B.Tensor:
    present = sum(~isnan(x), axis, True)
    return gather(argsort(x, axis), axis, choose(present > 0, present - 1, 0) // 2)


def _middle(x: B.Tensor, axis: int, keep: bool) -> B.Tensor:
    has_nan = _any_true(isnan(x), [axis], True)
    return B.where(has_nan, argmax(x, axis, True), _middle_of_numbers(x, axis, keep))


def _median(locate: Any, x: B.Tensor, dim: Optional[int], keepdim: bool) -> Any:
    if dim is not None:
        return _Median(*_select(locate, x, dim, keepdim))
    if not count_of(x):
        return sum(x, dtype=B.dtype(x)) + (NAN if is_floating(x) else 0)
    value = _select(locate, flat(x), 0, False)[0]
    if not is_differentiated(x):
        return value
    ties = x == value
    return B.where(
        isnan(value),
        value,
        with_gradient_of(value, sum(choose(ties, x, 0)) / choose(isnan(value), 1, sum(ties))),
    )


@operation(method=True)
def median(input: B.Tensor, dim: Optional[int] = None, keepdim: bool = False) -> Any:
    return _median(_middle, input, dim, keepdim)


@operation(method=True)
def nanmedian(input: B.Tensor, dim: Optional[int] = None, keepdim: bool = False) -> Any:
    return _median(_middle_of_numbers, input, dim, keepdim)


def _commonest(x: B.Tensor, axis: int, _: bool) -> B.Tensor:
    """The last position of the smallest of the commonest values."""
    values, order = sort(B.detach(x), axis)
    size = B.shape(x)[axis]
    changes = B.take_range(values, axis, 1, size) != B.take_range(values, axis, 0, size - 1)
    positions = positions_along(size, axis, B.ndim(x), device=x)
    run_starts = cummax(choose(padded(changes, axis, 1, 0, True), positions, 0), axis).values
    return gather(order, axis, argmax(positions - run_starts, axis, True))


@operation(method=True)
def mode(input: B.Tensor, dim: int = -1, keepdim: bool = False) -> Any:
    return _Mode(*_select(_commonest, input, dim, keepdim))


def _quantiles(
    x: B.Tensor, axes: Sequence[int], keep: bool, q: B.Tensor, interpolation: str, skip_nan: bool
) -> B.Tensor:
    ordered = sort(merged_last(x, axes)).values
    size, present = B.shape(ordered)[-1], sum(~isnan(ordered), -1, True)
    ranks = flat(q) * cast(choose(present > 0, present - 1, 0), B.dtype(x))
    if not skip_nan:
        ranks = choose(present < size, size - 1, ranks)

    def at(places: B.Tensor) -> B.Tensor:
        return gather(ordered, -1, B.cast(places, dtypes.int64))

    below = B.floor(B.detach(ranks))
    if interpolation in ("linear", "midpoint"):
        result = lerp(
            at(below), at(ceil(ranks)), ranks - below if interpolation == "linear" else 0.5
        )
    elif interpolation in ("lower", "higher", "nearest"):
        result = at({"lower": B.floor, "higher": ceil, "nearest": round}[interpolation](ranks))
    else:
        raise RuntimeError(f"quantile: {interpolation!r} is no interpolation")
    return B.reshape(move_axis(result, -1, 0), [*B.shape(q), *reduced_shape(x, axes, keep)])


def _quantile(skip_nan: bool) -> Any:
    def quantile(
        input: B.Tensor,
        q: Any,
        dim: Optional[int] = None,
        keepdim: bool = False,
        *,
        interpolation: str = "linear",
    ) -> B.Tensor:
        if not is_floating(input) or not count_of(input):
            raise RuntimeError("quantile needs a floating point input that is not empty")
        q = as_operand(q, B.dtype(input), input)
        require_rank("quantile's q", q, 0, 1)
        if holds_anywhere(~((q >= 0) & (q <= 1))):
            raise RuntimeError("quantile: q must be in the range [0, 1]")
        return reduce_over(_quantiles, input, dim, keepdim, q, interpolation, skip_nan)

    return quantile


quantile = operation(_quantile(skip_nan=False), method=True, autocast="float32 on cpu")
nanquantile = operation(_quantile(skip_nan=True), method=True, autocast="float32 on cpu")
