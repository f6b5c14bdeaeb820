"""Joining sparse tensors, picking from them, and reordering their axes."""

from typing import Any, List, Sequence

from .. import _backend as B
from .._core import dtypes
from .._core.arguments import axes_of, axis_of, is_tensor, sizes_of
from .._core.promotion import cast, promote
from .._ops import reductions
from .._ops.shorthand import holds_anywhere, resized, stacked
from .coordinates import SparseTensor, matching_pairs, rule


def _with_row(positions: B.Tensor, axis: int, *rows: B.Tensor) -> B.Tensor:
    return stacked([*positions[:axis], *rows, *positions[axis + 1 :]], 0)


@rule("permute")
def _permute(input: SparseTensor, *order: Any, dims: Any = None) -> SparseTensor:
    axes, count = axes_of(sizes_of(order or [dims]), input.ndim), input.sparse_dim()
    if len(axes) != input.ndim:
        raise RuntimeError(f"permute: the tensor has {input.ndim} dimensions, but got {axes}")
    if axes[count:] != list(range(count, input.ndim)):
        input.refuse("moving a dense axis")
    shape, merged = [input.shape[axis] for axis in axes], input._merged and axes == sorted(axes)
    return SparseTensor(input._positions[axes[:count]], input._entries, shape, merged)


@rule("transpose")
def _transpose(input: SparseTensor, dim0: int, dim1: int) -> SparseTensor:
    order = list(range(input.ndim))
    order[dim0], order[dim1] = order[dim1], order[dim0]
    return _permute(input, order)


rule("t")(lambda input: _transpose(input, 0, -1))


@rule("unsqueeze")
def _unsqueeze(input: SparseTensor, dim: int) -> SparseTensor:
    axis = axis_of(dim, input.ndim + 1)
    if axis > input.sparse_dim():
        input.refuse("adding a dense axis")
    rows, shape = list(input._positions), list(input.shape)
    rows.insert(axis, rows[0] * 0)
    shape.insert(axis, 1)
    return SparseTensor(stacked(rows, 0), input._entries, shape, False)


def _all_sparse(tensors: Sequence[Any]) -> List[SparseTensor]:
    if not all(isinstance(x, SparseTensor) for x in tensors):
        raise RuntimeError("sparse and dense tensors cannot be joined")
    return list(tensors)


@rule("cat", "concat", "concatenate")
def _join(tensors: Sequence[Any], dim: int = 0) -> SparseTensor:
    first = _all_sparse(tensors)[0]
    axis, length, positions = first.sparse_axis(dim, "joining"), 0, []
    for x in tensors:
        if (resized(x.shape, axis), x.sparse_dim()) != (
            resized(first.shape, axis),
            first.sparse_dim(),
        ):
            raise RuntimeError(f"a {first!r} and a {x!r} cannot be joined along dimension {dim}")
        positions.append(_with_row(x._positions, axis, x._positions[axis] + length))
        length += x.shape[axis]
    entries = B.concat(promote(*[x._entries for x in tensors]), 0)
    return SparseTensor(B.concat(positions, 1), entries, resized(first.shape, axis, length), False)


@rule("stack")
def _stack(tensors: Sequence[Any], dim: int = 0) -> SparseTensor:
    return _join([_unsqueeze(x, dim) for x in _all_sparse(tensors)], dim)


rule("hstack")(lambda tensors: _join(tensors, min(tensors[0].ndim - 1, 1)))
rule("vstack")(lambda tensors: (_join if tensors[0].ndim > 1 else _stack)(tensors))


@rule("index_select")
def _pick(input: Any, dim: int, index: Any) -> SparseTensor:
    if not is_tensor(index):
        raise RuntimeError("an index cannot be a sparse tensor")
    axis, size = input.sparse_axis(dim, "selecting"), input.shape[dim]
    if B.ndim(index) != 1 or holds_anywhere((index < -size) | (index >= size)):
        raise IndexError(f"index_select() needs a vector of indices into a dimension of {size}")
    places, entries = matching_pairs(cast(index, dtypes.int64) % size, input._positions[axis])
    positions = _with_row(B.take(input._positions, 1, entries), axis, places)
    shape = resized(input.shape, axis, B.shape(index)[0])
    return SparseTensor(positions, B.take(input._entries, 0, entries), shape, False)


@rule("narrow_copy")
def _narrow(input: SparseTensor, dim: int, start: int, length: int) -> SparseTensor:
    return _pick(input, dim, B.arange(length, input._positions) + start)


@rule("select")
def _select(input: SparseTensor, dim: int, index: int) -> Any:
    """Dense once no sparse axis is left."""
    axis, size = input.sparse_axis(dim, "selecting"), input.shape[dim]
    if not -size <= index < size:
        raise IndexError(f"select(): index {index} out of range for a dimension of {size}")
    kept = B.nonzero(input._positions[axis] == index % size)
    entries = B.take(input._entries, 0, kept)
    if input.sparse_dim() == 1:
        return reductions.sum(entries, 0)
    positions = _with_row(B.take(input._positions, 1, kept), axis)
    return SparseTensor(positions, entries, resized(input.shape, axis), False)


@rule("__getitem__")
def _index(self: Any, index: Any) -> Any:
    """PyTorch also takes only integers, whole slices and None."""
    result, axis, items = self, 0, list(index) if isinstance(index, tuple) else [index]
    while items and isinstance(result, SparseTensor):
        item = items.pop(0)
        if isinstance(item, int) or (is_tensor(item) and not B.ndim(item)):
            result = _select(result, axis, B.as_size(item))
        elif item is None or (isinstance(item, slice) and item == slice(None)):
            result, axis = _unsqueeze(result, axis) if item is None else result, axis + 1
        else:
            result.refuse("this index")
    if result is self and items:
        raise RuntimeError("an index cannot be a sparse tensor")
    return result[tuple(items)] if items else result
