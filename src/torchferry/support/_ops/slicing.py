"""Views of some of a tensor's elements."""

from typing import Any, Optional, Sequence, Tuple

from .. import _backend as B
from .._core import layouts, views
from .._core.arguments import axis_of, count_of, is_tensor, sizes_of
from .._core.kernels import kernel
from .._core.operations import operation
from .reshaping import _reshaped


def _sliced(x: B.Tensor, axis: int, start: int, stop: int, step: int = 1) -> B.Tensor:
    strides, offset = views.layout_of(x)
    stepped = (*strides[:axis], strides[axis] * step, *strides[axis + 1 :])
    part = B.take_range(x, axis, start, stop, step)
    return views.record_view(part, x, stepped, offset + start * strides[axis])


def _axis_to_cut(x: B.Tensor, dim: int) -> Tuple[int, int]:
    shape = B.shape(x)
    if not shape:
        raise IndexError("a 0-dim tensor has no dimension to index or split")
    axis = axis_of(dim, len(shape))
    return axis, shape[axis]


def _position(index: int, size: int, axis: int) -> int:
    if type(size) is int and type(index) is int and not -size <= index < size:
        raise IndexError(f"index {index} is out of bounds for dimension {axis} with size {size}")
    return index + size if index < 0 else index


@operation(method=True)
def narrow(input: B.Tensor, dim: int, start: int, length: int) -> B.Tensor:
    axis, size = _axis_to_cut(input, dim)
    start, length = sizes_of((start, length))
    start = start + size if start < 0 else start
    if not B.is_traced(input) and (start < 0 or length < 0 or start + length > size):
        raise RuntimeError(f"start ({start}) + length ({length}) exceeds dimension size ({size}).")
    return _sliced(input, axis, start, start + length)


@operation(method=True)
def narrow_copy(input: B.Tensor, dim: int, start: int, length: int) -> B.Tensor:
    return B.clone(narrow(input, dim, start, length))


@operation(method=True)
def select(input: B.Tensor, dim: int, index: int) -> B.Tensor:
    axis, size = _axis_to_cut(input, dim)
    start = _position(B.as_size(index), size, axis)
    shape = B.shape(input)
    return _reshaped(_sliced(input, axis, start, start + 1), shape[:axis] + shape[axis + 1 :])


@kernel
def _split_sections(x: B.Tensor, sizes: Sequence[int], axis: int) -> Sequence[B.Tensor]:
    parts, start = [], 0
    for size in sizes:
        parts.append(B.take_range(x, axis, start, start + size))
        start = start + size
    return parts


@operation(method=True)
def split_with_sizes(input: B.Tensor, split_sizes: Sequence[int], dim: int = 0) -> Tuple[Any, ...]:
    axis, total = _axis_to_cut(input, dim)
    sizes = sizes_of([list(split_sizes)])
    if not B.is_traced(input) and (sum(sizes) != total or min(sizes, default=0) < 0):
        raise RuntimeError(f"split sizes {list(sizes)} must sum exactly to {total}")
    return _sections(input, sizes, axis)


def _sections(x: B.Tensor, sizes: Sequence[int], axis: int) -> Tuple[Any, ...]:
    strides, offset = views.layout_of(x)
    parts = _split_sections(x, sizes, axis)
    for part, size in zip(parts, sizes):
        views.record_view(part, x, strides, offset)
        offset = offset + size * strides[axis]
    return tuple(parts)


@operation
def split(tensor: B.Tensor, split_size_or_sections: Any, dim: int = 0) -> Tuple[Any, ...]:
    if isinstance(split_size_or_sections, (tuple, list)):
        return split_with_sizes(tensor, split_size_or_sections, dim)
    size, (axis, total) = B.as_size(split_size_or_sections), _axis_to_cut(tensor, dim)
    if size <= 0 and total != 0:
        raise RuntimeError(f"split expects a positive split_size, but got {size}")
    return _sections(tensor, _lengths(total, size) if total != 0 else [0], axis)


def _lengths(total: int, size: int) -> Sequence[int]:
    return [min(size, total - start) for start in range(0, total, size)]


@operation(method=True)
def chunk(input: B.Tensor, chunks: int, dim: int = 0) -> Tuple[Any, ...]:
    (axis, total), chunks = _axis_to_cut(input, dim), B.as_size(chunks)
    if chunks <= 0:
        raise RuntimeError(f"chunk expects `chunks` to be greater than 0, got: {chunks}")
    sizes = _lengths(total, (total + chunks - 1) // chunks) if total else [0] * chunks
    return _sections(input, sizes, axis)


@operation(method=True)
def unbind(input: B.Tensor, dim: int = 0) -> Tuple[Any, ...]:
    axis, size = _axis_to_cut(input, dim)
    shape = B.shape(input)
    parts = split_with_sizes(input, [1] * size, axis)
    return tuple(_reshaped(part, shape[:axis] + shape[axis + 1 :]) for part in parts)


def _cuts(given: Any, named: Any) -> Any:
    """Each of PyTorch's overloads has its own name for this argument."""
    names = {"indices", "sections", "tensor_indices_or_sections"}
    if len(named) != (given is None) or not names.issuperset(named):
        raise TypeError("expected either indices or a number of sections")
    return next(iter(named.values()), given)


@operation(method=True)
def tensor_split(
    input: B.Tensor, indices_or_sections: Any = None, dim: int = 0, **named: Any
) -> Tuple[Any, ...]:
    axis, total = _axis_to_cut(input, dim)
    cuts = _cuts(indices_or_sections, named)
    cuts = B.to_numpy(cuts).tolist() if is_tensor(cuts) else cuts
    if not isinstance(cuts, (tuple, list)):
        if cuts <= 0:
            raise RuntimeError(f"number of sections must be larger than 0, got {cuts}")
        size, longer = divmod(total, cuts)
        return split_with_sizes(input, [size + (n < longer) for n in range(cuts)], axis)
    bounds = [slice(a, b).indices(total) for a, b in zip([0, *cuts], [*cuts, total])]
    return tuple(_sliced(input, axis, start, max(start, stop)) for start, stop, _ in bounds)


def _split_evenly(x: B.Tensor, cuts: Any, axis: int) -> Tuple[Any, ...]:
    size = _axis_to_cut(x, axis)[1]
    if isinstance(cuts, int) and (cuts <= 0 or size % cuts):
        raise RuntimeError(f"dimension {axis} of size {size} is not divisible by {cuts}")
    return tensor_split(x, cuts, axis)


@operation(method=True)
def vsplit(input: B.Tensor, indices_or_sections: Any = None, **named: Any) -> Tuple[Any, ...]:
    return _split_evenly(input, _cuts(indices_or_sections, named), 0)


@operation(method=True)
def hsplit(input: B.Tensor, indices_or_sections: Any = None, **named: Any) -> Tuple[Any, ...]:
    return _split_evenly(input, _cuts(indices_or_sections, named), 1 if B.ndim(input) > 1 else 0)


@operation(method=True)
def dsplit(input: B.Tensor, indices_or_sections: Any = None, **named: Any) -> Tuple[Any, ...]:
    return _split_evenly(input, _cuts(indices_or_sections, named), 2)


def _gathered(flat: B.Tensor, shape: Sequence[int], strides: Sequence[int], offset: int) -> Any:
    return B.reshape(
        B.take(flat, 0, layouts.positions(shape, tuple(strides), offset, device=flat)), shape
    )


@operation(method=True)
def as_strided(
    input: B.Tensor,
    size: Sequence[int],
    stride: Sequence[int],
    storage_offset: Optional[int] = None,
) -> B.Tensor:
    shape, strides = sizes_of([size]), sizes_of([stride])
    offset = views.layout_of(input)[1] if storage_offset is None else storage_offset
    flat = views.flat_storage(input)
    reach = offset + sum((length - 1) * step for length, step in zip(shape, strides))
    if len(shape) != len(strides) or (0 not in shape and reach >= B.shape(flat)[0]):
        raise RuntimeError(f"sizes {shape} and strides {strides} do not fit the storage")
    return views.record_view(_gathered(flat, shape, strides, offset), input, strides, offset)


def _restrided(x: B.Tensor, shape: Sequence[int], restride: Any) -> B.Tensor:
    """A view whose strides and extra offset are `restride(strides of x)`."""
    own = B.shape(x)
    flat = B.reshape(x, (count_of(x),))
    values = _gathered(flat, shape, *restride(layouts.row_major(own)))
    old_strides, offset = views.layout_of(x)
    strides, shift = restride(old_strides)
    return views.record_view(values, x, tuple(strides), offset + shift)


@operation(method=True)
def diagonal(input: B.Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> B.Tensor:
    shape = B.shape(input)
    row, column = axis_of(dim1, len(shape)), axis_of(dim2, len(shape))
    if row == column:
        raise RuntimeError(f"diagonal dimensions cannot be identical {dim1}, {dim2}")
    first_row, first_column = max(-offset, 0), max(offset, 0)
    length = max(0, min(shape[row] - first_row, shape[column] - first_column))
    kept = [axis for axis in range(len(shape)) if axis not in (row, column)]

    def restride(strides: Sequence[int]) -> Any:
        shift = first_row * strides[row] + first_column * strides[column]
        return [*(strides[axis] for axis in kept), strides[row] + strides[column]], shift

    return _restrided(input, [*(shape[axis] for axis in kept), length], restride)


def _windows(x: B.Tensor, dimension: int, size: int, step: int) -> B.Tensor:
    """`Tensor.unfold`."""
    shape = list(B.shape(x))
    axis = axis_of(dimension, len(shape))
    length = shape[axis] if shape else 1
    if size > length or step <= 0:
        raise RuntimeError(f"cannot take windows of {size}, {step} apart, from size {length}")
    if not shape:
        return _restrided(x, [size], lambda _: ([1], 0))
    shape[axis] = (length - size) // step + 1

    def restride(strides: Sequence[int]) -> Any:
        return [*strides[:axis], strides[axis] * step, *strides[axis + 1 :], strides[axis]], 0

    return _restrided(x, [*shape, size], restride)
