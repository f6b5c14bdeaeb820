"""Fallbacks that cut, order, accumulate and scatter along axes."""

import builtins
import math
from typing import Any, Callable, Tuple

import mindspore as ms
from mindspore import ops

from ._shared import along, axis_of, constant, doublings, positions, scattered, shifted
from .devices import fills


def _cut(x: Any, axis: int, start: int, size: int) -> Any:
    if size and x.size:
        return ops.narrow(x, axis, start, size)
    return ops.zeros((*x.shape[:axis], size, *x.shape[axis + 1 :]), x.dtype)


@fills("Ascend")
def split(tensor: Any, split_size_or_sections: Any, axis: int = 0) -> Tuple[Any, ...]:
    axis, sizes = axis_of(axis, tensor), split_size_or_sections
    length = tensor.shape[axis]
    if isinstance(sizes, int):
        if sizes < 1:
            raise ValueError(f"the size of a part must be positive, but got {sizes}")
        sizes = [min(sizes, length - start) for start in builtins.range(0, length or 1, sizes)]
    if sum(sizes) != length or min(sizes) < 0:
        raise ValueError(f"parts of {list(sizes)} do not make up an axis of {length}")
    return tuple(_cut(tensor, axis, sum(sizes[:n]), size) for n, size in enumerate(sizes))


@fills("Ascend")
def chunk(input: Any, chunks: int, axis: int = 0) -> Tuple[Any, ...]:
    if chunks < 1:
        raise ValueError(f"chunks must be positive, but got {chunks}")
    return split(input, math.ceil(input.shape[axis_of(axis, input)] / chunks) or 1, axis)


@fills("Ascend", "CPU")
def roll(input: Any, shifts: Any, dims: Any = None) -> Any:
    if dims is None:
        return ops.reshape(roll(ops.reshape(input, (-1,)), shifts, 0), input.shape)
    shifts, dims = ([v] if isinstance(v, int) else v for v in (shifts, dims))
    if len(shifts) != len(dims):
        raise ValueError(f"got {len(shifts)} shifts for {len(dims)} dims")
    for shift, dim in zip(shifts, dims) if input.size else ():
        size = input.shape[axis_of(dim, input)]
        sources = positions([(n - shift) % size for n in builtins.range(size)])
        input = ops.gather(input, sources, axis_of(dim, input))
    return input


def _scan(x: Any, axis: int, dtype: Any, combine: Callable[[Any, Any], Any]) -> Any:
    axis, dtype = axis_of(axis, x), dtype or x.dtype
    x = ops.cast(x, dtype)
    if x.size < 2:
        return x
    x, size = ops.cast(x, ms.float32) if dtype in (ms.float16, ms.bfloat16) else x, x.shape[axis]
    for steps in doublings(size):
        earlier, later = (ops.narrow(x, axis, start, size - steps) for start in (0, steps))
        x = ops.concat((ops.narrow(x, axis, 0, steps), combine(earlier, later)), axis)
    return ops.cast(x, dtype)


@fills("Ascend")
def cumsum(x: Any, axis: int, dtype: Any = None) -> Any:
    return _scan(x, axis, dtype, ops.add)


@fills("Ascend")
def cumprod(input: Any, dim: int, dtype: Any = None) -> Any:
    return _scan(input, dim, dtype, ops.mul)


@fills("Ascend")
def cummax(input: Any, axis: int) -> Tuple[Any, Any]:
    axis = axis_of(axis, input)
    if input.size < 2:
        return input, ops.cast(ops.zeros_like(input), ms.int64)
    places = along(positions(builtins.range(input.shape[axis])), axis, input.ndim)
    best, indices = ops.stop_gradient(input), ops.broadcast_to(places, input.shape)
    for steps in doublings(input.shape[axis]):
        earlier = shifted(best, axis, steps)
        stays = ops.logical_or(best >= earlier, ops.ne(best, best))
        best = ops.where(stays, best, earlier)
        indices = ops.where(stays, indices, shifted(indices, axis, steps))
    return ops.gather_elements(input, axis, indices), indices


@fills("GPU")
def sort(input_x: Any, axis: int = -1, descending: bool = False) -> Tuple[Any, Any]:
    order = ops.argsort(ops.stop_gradient(input_x), axis, descending)
    return ops.gather_elements(input_x, axis, order), order


@fills("Ascend")
def median(input: Any, axis: int = -1, keepdims: bool = False) -> Tuple[Any, Any]:
    axis, fixed = axis_of(axis, input), ops.stop_gradient(input)
    if not input.ndim:
        return input, positions(0)
    is_nan = ops.ne(fixed, fixed)
    order = ops.argsort(ops.where(is_nan, constant(0, fixed), fixed), axis)
    middle = ops.cast(ops.narrow(order, axis, (input.shape[axis] - 1) // 2, 1), ms.int64)
    first_nan = ops.expand_dims(ops.argmax(ops.cast(is_nan, ms.float32), axis), axis)
    indices = ops.where(ops.any(is_nan, axis, True), ops.cast(first_nan, ms.int64), middle)
    found = ops.gather_elements(input, axis, indices), indices
    return found if keepdims else (ops.squeeze(found[0], axis), ops.squeeze(indices, axis))


@fills("GPU")
def std(input: Any, axis: Any = None, ddof: Any = 0, keepdims: bool = False) -> Any:
    x = ops.cast(input, ms.float32) if input.dtype == ms.float16 else input
    axes = (axis,) if isinstance(axis, int) else tuple(axis or builtins.range(x.ndim))
    centred = x - ops.mean(x, axes, True)
    freedom = constant(math.prod(x.shape[n] for n in axes) - int(ddof), x)
    return ops.cast(ops.sqrt(ops.sum(centred * centred, axes, keepdims) / freedom), input.dtype)


@fills("Ascend")
def range(start: Any, end: Any, step: Any, maxlen: int = 1000000) -> Any:
    given = [v.asnumpy().item() if isinstance(v, ms.Tensor) else v for v in (start, end, step)]
    first, last, pitch = given
    if not pitch or (last - first) * pitch < 0:
        raise ValueError(f"a step of {pitch} does not lead from {first} to {last}")
    is_whole = all(isinstance(value, int) for value in given)
    count = -((first - last) // pitch) if is_whole else math.ceil((last - first) / pitch)
    if count > maxlen:
        raise ValueError(f"the range has {count} items, and maxlen is {maxlen}")
    dtype = getattr(start, "dtype", ms.int64 if is_whole else ms.float32)
    if not count:
        return ops.zeros((0,), dtype)
    steps = ops.cast(ops.reshape(ops.nonzero(ops.ones((count,), ms.int32)), (count,)), dtype)
    return steps * constant(pitch, steps) + constant(first, steps)


def _scatter_nd(x: Any, indices: Any, updates: Any, combine: Callable[[Any, Any], Any]) -> Any:
    depth = indices.shape[-1]
    leading, trailing = x.shape[:depth], x.shape[depth:]
    if updates.shape != indices.shape[:-1] + trailing:
        raise ValueError(f"updates must have shape {indices.shape[:-1] + trailing}")
    points = ops.reshape(ops.cast(indices, ms.int64), (-1, depth))
    if ops.any(ops.logical_or(points < 0, points >= positions(leading))):
        raise IndexError(f"an index is outside the shape {leading}")
    strides = positions([math.prod(leading[n + 1 :]) for n in builtins.range(depth)])
    width = math.prod(trailing)
    rows = ops.reshape(x * constant(1, x), (-1, width))  # A copy: the gradient outlives the write.
    updates = ops.reshape(ops.cast(updates, x.dtype), (-1, width))
    result = ops.reshape(scattered(rows, ops.sum(points * strides, 1), updates, combine), x.shape)
    ops.assign(x, ops.stop_gradient(result))
    return result


@fills("Ascend")
def scatter_nd_max(input_x: Any, indices: Any, updates: Any, use_locking: bool = False) -> Any:
    """The write is a single assignment, which is all that `use_locking` could ask for."""
    return _scatter_nd(input_x, indices, updates, ops.maximum)


@fills("Ascend")
def scatter_nd_mul(input_x: Any, indices: Any, updates: Any, use_locking: bool = False) -> Any:
    """The write is a single assignment, which is all that `use_locking` could ask for."""
    return _scatter_nd(input_x, indices, updates, ops.mul)
