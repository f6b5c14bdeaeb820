"""Slices. Those that share memory have no gradient on the CPU, and are slow to read in bulk."""

import itertools
import math
from typing import Any, Sequence

from ...._base.second_order import are_expected
from .. import launching, private
from ..movement import MAX_RANK, concat, reshape, take_range
from ..private import grad_enabled, is_tracked, static_shape, untracked
from ..tensors import _native_is_contiguous, requires_grad

# A kernel first copies a view that has gaps, one element at a time. Up to this many elements, that
# costs no more than launching the kernel that copies a slice.
_SMALL = 1024


def _can_be_viewed(x: Any, count: int, has_gaps: bool) -> bool:
    if launching.tracer is not None or (is_tracked(x) and grad_enabled()):
        return False
    if not count or len(static_shape(x)) > MAX_RANK:
        return False
    return count <= _SMALL or not has_gaps or not _native_is_contiguous(x)


def _leaves_gaps(sizes: Sequence[int], axis: int, step: int) -> bool:
    return step != 1 or math.prod(sizes[:axis]) != 1


def cut(x: Any, ranges: Sequence[Any], shape: Sequence[int]) -> Any:
    if not ranges or launching.tracer is not None:
        return NotImplemented
    count, sizes = math.prod(shape), list(static_shape(x))
    has_gaps = False
    if count > _SMALL:
        for axis, start, stop, step in ranges:
            has_gaps = has_gaps or _leaves_gaps(sizes, axis, step)
            sizes[axis] = len(range(start, stop, step))
    if not _can_be_viewed(x, count, has_gaps):
        return NotImplemented
    axis, start, stop, step = ranges[0]
    if len(ranges) == 1 and stop - start == 1 and len(shape) < len(sizes):
        x = private.select_view(x, axis, start)
    else:
        for axis, start, stop, step in ranges:
            x = private.slice_view(x, axis, start, stop, step)
    # Made a leaf later, a view would hand its gradient to the tensor that it came from.
    return untracked(x if static_shape(x) == tuple(shape) else reshape(x, shape))


class _Split(private.Function):
    """One backward step for all the parts, where slices would each fill a whole gradient."""

    @staticmethod
    def forward(ctx: Any, x: Any, sizes: Sequence[int], axis: int) -> Any:
        ctx.axis, stops = axis, itertools.accumulate(sizes)
        return tuple(take_range(untracked(x), axis, b - n, b) for n, b in zip(sizes, stops))

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        return concat(grads, ctx.axis), None, None


def split_sections(x: Any, sizes: Sequence[int], axis: int) -> Any:
    whole = static_shape(x)
    if launching.tracer is not None or 0 in sizes or 0 in whole:
        return NotImplemented
    if len(sizes) > 1 and requires_grad(x) and grad_enabled() and not are_expected():
        private.keep_recording()
        return list(_Split.apply(x, tuple(sizes), axis))
    if not _can_be_viewed(x, math.prod(whole) // len(sizes), _leaves_gaps(whole, axis, 1)):
        return NotImplemented
    stops = itertools.accumulate(sizes)
    return [untracked(private.slice_view(x, axis, b - n, b, 1)) for n, b in zip(sizes, stops)]
