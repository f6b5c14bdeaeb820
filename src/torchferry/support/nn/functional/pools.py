"""Pooling over windows of a fixed size, and undoing it."""

import functools
import math
from typing import Any, Callable, List, Optional, Sequence, Tuple

import numpy as np

from ... import _backend as B
from ..._core import dtypes
from ..._core.arguments import product, sizes_of
from ..._core.kernels import kernel
from ..._core.operations import operation
from ..._core.promotion import computed_in_float32
from ..._ops import arithmetic, pointwise
from ..._ops.comparison import where
from ._shared import (
    any_true,
    as_rows,
    at_least,
    check_range,
    require_indices,
    table,
    with_batch,
    without_batch,
)
from ._windows import Window, joined, read_windows, window_of

_Pooled = Tuple[B.Tensor, B.Tensor]


def _pooling_window(rank: int, size: Any, stride: Any, padding: Any, dilation: Any = 1) -> Window:
    unset = stride is None or (isinstance(stride, (tuple, list)) and not stride)
    window = window_of(rank, size, size if unset else stride, padding, dilation)
    if any(2 * amount > span for amount, span in zip(window.padding, window.spans())):
        raise RuntimeError(f"pad should be at most half of effective kernel size: {window}")
    return window


def _winners(windows: B.Tensor) -> B.Tensor:
    """The place along axis 2 of the first largest value, or else of the last NaN."""
    windows = B.detach(windows)
    if dtypes.kind_of(windows) != dtypes.FLOATING:
        return B.argmax(windows, 2)
    is_nan = windows != windows
    places = B.reshape(B.arange(B.shape(windows)[2], windows), (B.shape(windows)[2], 1))
    last_nan = B.reduce_max(where(is_nan, places, -1), (2,), False)
    return B.where(last_nan >= 0, last_nan, B.argmax(where(is_nan, 0, windows), 2))


def _winning_indices(x: B.Tensor, tables: Sequence[np.ndarray]) -> B.Tensor:
    """Each window's flat position of its maximum, given one table for each spatial axis."""
    # Where a window overhangs, it reads its first element again, so no dtype needs a lowest value.
    firsts = [np.take_along_axis(t, (t >= 0).argmax(0)[None], 0) for t in tables]
    filled = [np.where(t < 0, first, t) for t, first in zip(tables, firsts)]
    positions = joined(filled, B.shape(x)[2:])
    count = positions.shape[1]
    chosen = _winners(read_windows(B.detach(x), positions)) * count + B.arange(count, x)
    indices = B.take(table(positions.ravel(), device=x), 0, as_rows(chosen))
    return B.reshape(indices, (*B.shape(x)[:2], *(t.shape[1] for t in tables)))


def _values_at(x: B.Tensor, indices: B.Tensor) -> B.Tensor:
    planes, size = product(B.shape(x)[:2]), product(B.shape(x)[2:])
    starts = B.reshape(B.arange(planes, x) * size, (*B.shape(x)[:2], *[1] * (B.ndim(x) - 2)))
    return B.reshape(B.take(as_rows(x), 0, as_rows(indices + starts)), B.shape(indices))


@kernel
def _max_pool_indices(x: B.Tensor, window: Window, ceil_mode: bool) -> B.Tensor:
    sizes = B.shape(x)[2:]
    return _winning_indices(x, window.axis_tables(sizes, window.counts(sizes, ceil_mode)))


def _max_pool_with_indices(x: B.Tensor, window: Window, ceil_mode: bool) -> _Pooled:
    indices = _max_pool_indices(x, window, ceil_mode)
    if max(window.dilation) == 1 or not any_true(indices < 0):
        return _values_at(x, indices), indices
    # A dilated window can miss the input altogether.
    return where(indices < 0, -math.inf, _values_at(x, at_least(indices, 0))), indices


@kernel
def _max_pool(x: B.Tensor, window: Window, ceil_mode: bool) -> B.Tensor:
    return _max_pool_with_indices(x, window, ceil_mode)[0]


def _max_pool_over(rank: int, always_indices: bool = False) -> Callable[..., Any]:
    def max_pool(
        input: B.Tensor,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        dilation: Any = 1,
        ceil_mode: bool = False,
        return_indices: bool = False,
    ) -> Any:
        x, added = with_batch(input, rank, f"max_pool{rank}d")
        window = _pooling_window(rank, kernel_size, stride, padding, dilation)
        window.counts(B.shape(x)[2:], ceil_mode)
        if return_indices or always_indices:
            parts = _max_pool_with_indices(x, window, bool(ceil_mode))
            return tuple(without_batch(part, added) for part in parts)
        return without_batch(_max_pool(x, window, bool(ceil_mode)), added)

    return max_pool


max_pool1d = operation(_max_pool_over(1))
max_pool2d = operation(_max_pool_over(2))
max_pool3d = operation(_max_pool_over(3), autocast="float32 on cpu")
max_pool1d_with_indices = operation(_max_pool_over(1, True))
max_pool2d_with_indices = operation(_max_pool_over(2, True))
max_pool3d_with_indices = operation(_max_pool_over(3, True))


def _divided_sums(x: B.Tensor, tables: Sequence[np.ndarray], divisors: Any) -> B.Tensor:
    totals = B.reduce_sum(read_windows(x, joined(tables, B.shape(x)[2:])), (2,), False)
    totals = B.reshape(totals, (*B.shape(x)[:2], *(t.shape[1] for t in tables)))
    rounding = "trunc" if dtypes.kind_of(x) == dtypes.INTEGER else None
    return arithmetic.div(totals, table(divisors, B.dtype(x), device=x), rounding_mode=rounding)


def _window_areas(tables: Sequence[np.ndarray]) -> np.ndarray:
    return functools.reduce(np.multiply.outer, [(t >= 0).sum(0) for t in tables])


@kernel
@computed_in_float32
def _average_pool(
    x: B.Tensor, window: Window, ceil_mode: bool, count_padding: bool, divisor: Optional[int]
) -> B.Tensor:
    sizes = B.shape(x)[2:]
    counts = window.counts(sizes, ceil_mode)
    counted = tables = window.axis_tables(sizes, counts)
    if count_padding:  # What overhangs the padding too never counts.
        padded = [size + 2 * amount for size, amount in zip(sizes, window.padding)]
        counted = window._replace(padding=(0,) * len(sizes)).axis_tables(padded, counts)
    return _divided_sums(x, tables, divisor or _window_areas(counted))


def _average_pool_over(rank: int) -> Callable[..., B.Tensor]:
    def avg_pool(
        input: B.Tensor,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: Optional[int] = None,
    ) -> B.Tensor:
        if divisor_override == 0:
            raise RuntimeError("divisor must be not zero")
        x, added = with_batch(input, rank, f"avg_pool{rank}d")
        window = _pooling_window(rank, kernel_size, stride, padding)
        window.counts(B.shape(x)[2:], ceil_mode)
        pooled = _average_pool(
            x, window, bool(ceil_mode), bool(count_include_pad), divisor_override
        )
        return without_batch(pooled, added)

    return avg_pool


avg_pool1d = operation(_average_pool_over(1))
avg_pool2d = operation(_average_pool_over(2))
avg_pool3d = operation(_average_pool_over(3), autocast="float32 on cpu")


def _power_pool_over(rank: int) -> Callable[..., B.Tensor]:
    average, largest = _average_pool_over(rank), _max_pool_over(rank)

    def lp_pool(
        input: B.Tensor,
        norm_type: float,
        kernel_size: Any,
        stride: Any = None,
        ceil_mode: bool = False,
    ) -> B.Tensor:
        if norm_type == 0:
            raise ValueError("norm_type must be a non-zero value")
        if math.isinf(norm_type):
            sign = math.copysign(1, norm_type)
            return largest(B.absolute(input) * sign, kernel_size, stride, 0, 1, ceil_mode) * sign
        mean = average(input**norm_type, kernel_size, stride, 0, ceil_mode)
        size = B.absolute(mean)
        # A window that sums to zero passes no gradient, where the root's would be infinite.
        mean = pointwise.sign(mean) * where(size <= 0, 0, size)
        area = product(_pooling_window(rank, kernel_size, stride, 0).size)
        return (mean * area) ** (1.0 / norm_type)

    return lp_pool


lp_pool1d = operation(_power_pool_over(1), composite=True)
lp_pool2d = operation(_power_pool_over(2), composite=True)
lp_pool3d = operation(_power_pool_over(3), composite=True)


def _unpooled_sizes(counts: Sequence[int], window: Window, asked: Any) -> List[int]:
    usual = [(n - 1) * step + size - 2 * pad for n, size, step, pad, _ in zip(counts, *window)]
    if asked is None:
        return usual
    sizes = list(sizes_of([list(asked)]))
    sizes = sizes[2:] if len(sizes) == len(usual) + 2 else sizes
    if len(sizes) != len(usual) or any(
        abs(size - middle) >= step for size, middle, step in zip(sizes, usual, window.stride)
    ):
        raise ValueError(f"invalid output_size {list(asked)}: expected within a stride of {usual}")
    return sizes


def _unpool_over(rank: int) -> Callable[..., B.Tensor]:
    def max_unpool(
        input: B.Tensor,
        indices: B.Tensor,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        output_size: Any = None,
    ) -> B.Tensor:
        if B.shape(indices) != B.shape(input):
            raise RuntimeError("Expected shape of indices to be same as that of the input tensor")
        x, added = with_batch(input, rank, f"max_unpool{rank}d")
        batch, channels, *counts = B.shape(x)
        window = window_of(rank, kernel_size, kernel_size if stride is None else stride, padding, 1)
        sizes = _unpooled_sizes(counts, window, output_size)
        planes, size = batch * channels, product(sizes)
        index = B.reshape(require_indices(indices, "indices"), (planes, product(counts)))
        check_range(index, size, f"Found an invalid max index for an output of size {sizes}")
        index = as_rows(index + B.reshape(B.arange(planes, input) * size, (planes, 1)))
        values, empty = as_rows(x), B.full((planes * size,), 0, B.dtype(x), x)
        result = B.put_rows(empty, index, B.detach(values))
        if B.requires_grad(values):  # Every source of a repeated index gets the gradient.
            finite = where(pointwise.isfinite(values), values, 0)
            result = result + B.add_rows(empty, index, finite - B.detach(finite))
        return without_batch(B.reshape(result, (batch, channels, *sizes)), added)

    return max_unpool


max_unpool1d = operation(_unpool_over(1))
max_unpool2d = operation(_unpool_over(2), autocast="float32 on cpu")
max_unpool3d = operation(_unpool_over(3), autocast="float32 on cpu")
