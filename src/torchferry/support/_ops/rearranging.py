"""Flips, rolls, repeats, triangles, diagonals and grids."""

import functools
import itertools
from typing import Any, Optional, Sequence, Tuple

import numpy as np

from .. import _backend as B
from .._core import dtypes
from .._core.arguments import axes_of, axis_of, broadcast, count_of, is_tensor, sizes_of
from .._core.kernels import kernel
from .._core.operations import operation
from .._core.promotion import cast, promote
from .creation import _finish
from .gathering import nonzero
from .reductions import sum as _sum
from .reshaping import broadcast_to, reshape
from .shorthand import (
    choose,
    flat,
    holds_anywhere,
    insert_axis,
    padded,
    permuted,
    require_rank,
    resized,
    reversed_along,
    stacked,
)


@operation
def flip(input: B.Tensor, dims: Sequence[int]) -> B.Tensor:
    axes = axes_of(dims, B.ndim(input))
    return (
        functools.reduce(reversed_along, axes, input) if axes and B.ndim(input) else B.clone(input)
    )


@operation(method=True)
def fliplr(input: B.Tensor) -> B.Tensor:
    return flip(input, [1])


@operation(method=True)
def flipud(input: B.Tensor) -> B.Tensor:
    return flip(input, [0])


@operation(method=True)
def rot90(input: B.Tensor, k: int = 1, dims: Sequence[int] = (0, 1)) -> B.Tensor:
    first, second = axes_of(dims, B.ndim(input))
    turned = flip(input, [[], [second], [first, second], [first]][k % 4])
    order = list(range(B.ndim(input)))
    order[first], order[second] = second, first
    return B.compact(B.permute(turned, order)) if k % 2 else turned


def _roll_axis(x: B.Tensor, axis: int, shift: int) -> B.Tensor:
    size = B.shape(x)[axis]
    cut = (size - shift) % size if size else 0
    return B.concat([B.take_range(x, axis, cut, size), B.take_range(x, axis, 0, cut)], axis)


@operation(method=True)
def roll(input: B.Tensor, shifts: Any, dims: Any = None) -> B.Tensor:
    steps, axes = sizes_of([shifts]), () if dims is None else sizes_of([dims])
    if len(steps) != (len(axes) or 1):
        raise RuntimeError(f"roll got {len(steps)} shifts for {len(axes)} dimensions")
    if not axes:
        return B.reshape(_roll_axis(flat(input), 0, steps[0]), B.shape(input))
    for shift, dim in zip(steps, axes):
        input = _roll_axis(input, axis_of(dim, B.ndim(input)), shift)
    return input


def _diagonal_numbers(rows: int, columns: int, *, device: B.Device = None) -> B.Tensor:
    return B.arange(columns, device) - B.reshape(B.arange(rows, device), (rows, 1))


@kernel
def _triangle(x: B.Tensor, diagonal: int, upper: bool) -> B.Tensor:
    if B.ndim(x) < 2:
        raise RuntimeError("a triangle needs an input with at least 2 dimensions")
    numbers = _diagonal_numbers(*B.shape(x)[-2:], device=x)
    return choose(numbers >= diagonal if upper else numbers <= diagonal, x, 0)


@operation(method=True, in_place=True)
def tril(input: B.Tensor, diagonal: int = 0) -> B.Tensor:
    return _triangle(input, B.as_size(diagonal), False)


@operation(method=True, in_place=True)
def triu(input: B.Tensor, diagonal: int = 0) -> B.Tensor:
    return _triangle(input, B.as_size(diagonal), True)


def _coordinates(mask: B.Tensor, dtype: Any = None, **options: Any) -> B.Tensor:
    found = stacked(nonzero(mask, as_tuple=True), 0)
    return _finish(found if dtype is None else cast(found, dtypes.checked(dtype)), **options)


@operation(factory=True)
def tril_indices(row: int, col: int, offset: int = 0, **options: Any) -> B.Tensor:
    return _coordinates(_diagonal_numbers(row, col) <= offset, **options)


@operation(factory=True)
def triu_indices(row: int, col: int, offset: int = 0, **options: Any) -> B.Tensor:
    return _coordinates(_diagonal_numbers(row, col) >= offset, **options)


@operation(method=True)
def diag_embed(input: B.Tensor, offset: int = 0, dim1: int = -2, dim2: int = -1) -> B.Tensor:
    rank = B.ndim(input) + 1
    rows, columns = axes_of([dim1, dim2], rank)
    line = padded(input, rank - 2, max(offset, 0), max(-offset, 0))
    size = B.shape(line)[-1]
    matrices = choose(
        _diagonal_numbers(size, size, device=input) == offset, insert_axis(line, -2), 0
    )
    order = list(range(rank - 2))
    for destination, source in sorted([(rows, rank - 2), (columns, rank - 1)]):
        order.insert(destination, source)
    return B.compact(permuted(matrices, order))


def _main_diagonal(x: B.Tensor, offset: int = 0) -> B.Tensor:
    """A copy of one diagonal of the last two axes."""
    *batch, rows, columns = B.shape(x)
    row, column = max(-offset, 0), max(offset, 0)
    steps = B.arange(max(min(rows - row, columns - column), 0), x) * (columns + 1)
    return B.take(
        B.reshape(x, (*batch, rows * columns)), len(batch), steps + (row * columns + column)
    )


@operation(method=True)
def diag(input: B.Tensor, diagonal: int = 0) -> B.Tensor:
    require_rank("diag", input, 1, 2)
    return diag_embed(input, diagonal) if B.ndim(input) == 1 else _main_diagonal(input, diagonal)


@operation(method=True)
def diagflat(input: B.Tensor, offset: int = 0) -> B.Tensor:
    return diag_embed(flat(input), offset)


@operation(method=True, autocast="float32 on cpu")
def trace(input: B.Tensor) -> B.Tensor:
    require_rank("trace", input, 2)
    return _sum(_main_diagonal(input))


@operation
def block_diag(*tensors: B.Tensor) -> B.Tensor:
    if not tensors:
        return B.full((1, 0), 0, dtypes.default())
    for x in tensors:
        require_rank("block_diag", x, 0, 1, 2)
    blocks = promote(*[x if B.ndim(x) == 2 else B.reshape(x, (1, count_of(x))) for x in tensors])
    ends = list(itertools.accumulate(B.shape(x)[1] for x in blocks))
    rows = [padded(x, 1, end - B.shape(x)[1], ends[-1] - end) for x, end in zip(blocks, ends)]
    return B.concat(rows, 0)


def _repeated_positions(counts: B.Tensor) -> B.Tensor:
    """Each position of the 1-D `counts`, that many times."""
    if holds_anywhere(counts < 0):
        raise RuntimeError("repeats can not be negative")
    counts = cast(counts, dtypes.int64)
    total = B.as_size(_sum(counts))
    marks = B.full((total + 1,), 0, dtypes.int64, counts)
    marks = B.add_rows(marks, B.cumsum(counts, 0), B.full(B.shape(counts), 1, dtypes.int64, counts))
    return B.take_range(B.cumsum(marks, 0), 0, 0, total)


@operation(method=True)
def repeat_interleave(
    input: B.Tensor, repeats: Any = None, dim: Any = None, *, output_size: Optional[int] = None
) -> B.Tensor:
    x = flat(input) if dim is None else input
    axis = 0 if dim is None else axis_of(dim, B.ndim(x))
    size = B.shape(x)[axis]
    if repeats is None:
        result = cast(_repeated_positions(x), B.dtype(x))
    elif is_tensor(repeats):
        result = B.take(x, axis, _repeated_positions(broadcast(repeats, (size,))))
    elif repeats < 0:
        raise RuntimeError("repeats can not be negative")
    else:
        count, shape = B.as_size(repeats), B.shape(x)
        copies = B.broadcast_to(insert_axis(x, axis + 1), resized(shape, axis, size, count))
        result = B.reshape(
            B.clone(copies) if count == 1 else copies, resized(shape, axis, size * count)
        )
    if output_size is not None and output_size != B.shape(result)[axis]:
        raise RuntimeError(f"output_size is {output_size}, but the repeats give another size")
    return result


@operation
def meshgrid(*tensors: Any, indexing: Optional[str] = None) -> Tuple[B.Tensor, ...]:
    if len(tensors) == 1 and isinstance(tensors[0], (tuple, list)):
        tensors = tuple(tensors[0])
    if indexing not in (None, "ij", "xy"):
        raise RuntimeError(f"meshgrid: indexing must be 'ij' or 'xy', not {indexing!r}")
    if indexing == "xy" and len(tensors) > 1:
        second, first, *rest = meshgrid(tensors[1], tensors[0], *tensors[2:])
        return (first, second, *rest)
    for x in tensors:
        require_rank("meshgrid", x, 0, 1)
    shape = [count_of(x) for x in tensors]
    return tuple(
        broadcast_to(reshape(x, resized([1] * len(shape), axis, shape[axis])), shape)
        for axis, x in enumerate(tensors)
    )


@operation
def cartesian_prod(*tensors: B.Tensor) -> B.Tensor:
    return tensors[0] if len(tensors) == 1 else stacked([flat(x) for x in meshgrid(tensors)], 1)


@operation
def combinations(input: B.Tensor, r: int = 2, with_replacement: bool = False) -> B.Tensor:
    require_rank("combinations", input, 1)
    if not r:
        return B.full((0,), 0, B.dtype(input), input)
    pick = itertools.combinations_with_replacement if with_replacement else itertools.combinations
    table = np.array(list(pick(range(count_of(input)), r)), "int64").reshape(-1, r)
    return B.reshape(B.take(input, 0, B.from_numpy(table.ravel(), device=input)), table.shape)
