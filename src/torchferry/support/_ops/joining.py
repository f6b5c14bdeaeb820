"""Joining and repeating tensors."""

import functools
from typing import List, Sequence

from .. import _backend as B
from .._core.arguments import axis_of, is_tensor, sizes_of
from .._core.kernels import kernel
from .._core.operations import operation
from .._core.promotion import cast, promote_types
from .reshaping import atleast_1d, atleast_2d, atleast_3d


def _of_one_dtype(tensors: Sequence[B.Tensor]) -> List[B.Tensor]:
    if not isinstance(tensors, (tuple, list)) or not all(map(is_tensor, tensors)):
        raise TypeError("expected a tuple or list of tensors")
    if not tensors:
        raise ValueError("expected a non-empty list of Tensors")
    kinds = list(map(B.dtype, tensors))
    if len(set(map(id, kinds))) == 1:
        return list(tensors)
    dtype = functools.reduce(promote_types, kinds)
    return [cast(x, dtype) for x in tensors]


@operation
def cat(tensors: Sequence[B.Tensor], dim: int = 0) -> B.Tensor:
    parts = _of_one_dtype(tensors)
    shapes = list(map(B.shape, parts))
    # A tensor of shape (0,) joins anything.
    first = shapes[0] if shapes[0] != (0,) else next((s for s in shapes if s != (0,)), (0,))
    if not first:
        raise RuntimeError("zero-dimensional tensor cannot be concatenated")
    axis = axis_of(dim, len(first)) if first != (0,) else 0
    for n, shape in enumerate(shapes):
        if shape is first:
            continue
        if shape == (0,):
            parts[n] = B.reshape(parts[n], (*first[:axis], 0, *first[axis + 1 :]))
            continue
        fits = shape[:axis] == first[:axis] and shape[axis + 1 :] == first[axis + 1 :]
        if len(shape) != len(first) or not (fits or B.is_traced(parts[n])):
            raise RuntimeError(
                f"Sizes of tensors must match except in dimension {axis}: "
                f"got {list(first)} and {list(shape)}"
            )
    return B.concat(parts, axis) if len(parts) > 1 else B.clone(parts[0])


concat = cat
concatenate = cat


@kernel
def _stack_new_axis(tensors: Sequence[B.Tensor], axis: int) -> B.Tensor:
    shape = B.shape(tensors[0])
    return cat([B.reshape(x, (*shape[:axis], 1, *shape[axis:])) for x in tensors], axis)


@operation
def stack(tensors: Sequence[B.Tensor], dim: int = 0) -> B.Tensor:
    parts = _of_one_dtype(tensors)
    shape = B.shape(parts[0])
    for x in parts[1:]:
        if B.shape(x) != shape and not B.is_traced(x):
            raise RuntimeError(
                f"stack expects each tensor to be equal size, but got {list(shape)} "
                f"and {list(B.shape(x))}"
            )
    return _stack_new_axis(parts, axis_of(dim, len(shape) + 1))


@operation
def hstack(tensors: Sequence[B.Tensor]) -> B.Tensor:
    parts = atleast_1d(tensors)
    return cat(parts, 0 if B.ndim(parts[0]) == 1 else 1)


@operation
def vstack(tensors: Sequence[B.Tensor]) -> B.Tensor:
    return cat(atleast_2d(tensors), 0)


row_stack = vstack


@operation
def dstack(tensors: Sequence[B.Tensor]) -> B.Tensor:
    return cat(atleast_3d(tensors), 2)


@operation
def column_stack(tensors: Sequence[B.Tensor]) -> B.Tensor:
    return cat(
        [x if B.ndim(x) > 1 else B.reshape(x, (*(B.shape(x) or (1,)), 1)) for x in tensors], 1
    )


@kernel
def _tile_axes(x: B.Tensor, counts: Sequence[int]) -> B.Tensor:
    """`counts` has one entry for each axis, and at least one is not 1."""
    for axis, count in enumerate(counts):
        if count != 1:
            shape = B.shape(x)
            before, size, after = shape[:axis], shape[axis], shape[axis + 1 :]
            x = B.reshape(x, (*before, 1, size, *after))
            x = B.broadcast_to(x, (*before, count, size, *after))
            x = B.reshape(x, (*before, count * size, *after))
    return x


@operation
def tile(input: B.Tensor, dims: Sequence[int]) -> B.Tensor:
    shape, counts = B.shape(input), sizes_of([dims])
    if any(count < 0 for count in counts):
        raise RuntimeError(f"cannot repeat a negative number of times: {list(counts)}")
    if len(counts) > len(shape):
        input = B.reshape(input, (1,) * (len(counts) - len(shape)) + shape)
    if all(count == 1 for count in counts):
        return B.clone(input)
    return _tile_axes(input, (1,) * (len(shape) - len(counts)) + counts)
