"""Operations that move elements and compute nothing."""

from typing import Any, List, Sequence

import numpy as np

from .tape import _record, _saved
from .tensors import (
    DTYPES,
    Tensor,
    _around,
    _at,
    _copied,
    _count,
    _known,
    _recast,
    _result,
    _run,
    _wide,
    arange,
    from_numpy,
    full,
)

_MAX_KERNEL_RANK = 6


def cast(x: Tensor, dtype: Any) -> Tensor:
    before = x._dtype
    data = None if x._data is None else _recast(_at(x), _known(dtype))
    return _record(Tensor(data, x._shape, _known(dtype)), x, lambda grad: cast(grad, before))


def clone(x: Tensor) -> Tensor:
    return _record(_copied(x), x, lambda grad: grad)


def reshape(x: Tensor, shape: Sequence[int]) -> Tensor:
    before = x._shape
    if _count(shape) != _count(before):
        raise RuntimeError(f"shape {list(shape)} is invalid for input of size {_count(before)}")
    return _record(Tensor(x._data, shape, x._dtype), x, lambda grad: reshape(grad, before))


def _transposed(x: Tensor, axes: Sequence[int]) -> Tensor:
    shape = [x._shape[axis] for axis in axes]
    moving = [axis for axis in axes if x._shape[axis] != 1]
    if x._data is None or moving == sorted(moving):
        return Tensor(x._data, shape, x._dtype)
    order = sorted(moving)
    if len(moving) <= _MAX_KERNEL_RANK:
        inputs = {"X": _wide(x, *[x._shape[axis] for axis in order])}
        data = _run("transpose2", inputs, "Out", "XShape", axis=[order.index(a) for a in moving])
        return _result(data, shape, x._dtype)
    sizes = x._shape
    for axis in moving:  # Each in turn goes to the back.
        parts = _around([sizes[other] for other in order], order.index(axis))
        x = _transposed(Tensor(x._data, parts, x._dtype), [0, 2, 1])
        order.append(order.pop(order.index(axis)))
    return Tensor(x._data, shape, x._dtype)


def permute(x: Tensor, axes: Sequence[int]) -> Tensor:
    undo = sorted(range(len(axes)), key=list(axes).__getitem__)
    return _record(_transposed(x, axes), x, lambda grad: permute(grad, undo))


def _resized(shape: Sequence[int], axis: int, size: int) -> List[int]:
    return [*shape[:axis], size, *shape[axis + 1 :]]


def _to_front(rank: int, axis: int) -> List[int]:
    return [axis, *range(axis), *range(axis + 1, rank)]


def _from_front(rank: int, axis: int) -> List[int]:
    return [*range(1, axis + 1), 0, *range(axis + 1, rank)]


def _as_rows(x: Tensor) -> Any:
    return _wide(x, x._shape[0], _count(x._shape[1:]))


def take(x: Tensor, axis: int, index: Tensor) -> Tensor:
    rank = len(x._shape)
    if axis:
        return permute(take(permute(x, _to_front(rank, axis)), 0, index), _from_front(rank, axis))
    before, shape, index = x._shape, _resized(x._shape, 0, index._shape[0]), _saved(index)
    if 0 in shape:
        result = Tensor(None, shape, x._dtype)
    else:
        result = _result(_run("gather", {"X": _as_rows(x), "Index": _at(index)}), shape, x._dtype)
    return _record(result, x, lambda grad: add_rows(full(before, 0, grad._dtype), index, grad))


def add_rows(x: Tensor, index: Tensor, rows: Tensor) -> Tensor:
    index = _saved(index)
    if rows._data is None:
        result = _copied(x)
    else:
        inputs = {
            "X": _as_rows(x),
            "Index": _at(index, *index._shape, 1),
            "Updates": _as_rows(rows),
        }
        result = _result(_run("scatter_nd_add", inputs), x._shape, x._dtype)
    return _record(result, x, lambda grad: grad, rows, lambda grad: take(grad, 0, index))


def put_rows(x: Tensor, index: Tensor, rows: Tensor) -> Tensor:
    count, added = x._shape[0], rows._shape[0]
    if not added:
        return concat([x, rows], 0)  # Which keeps `rows` in the graph.
    sources = take_range(arange(count + added), 0, count, count + added)
    inputs = {"X": _at(arange(count)), "Ids": _at(index), "Updates": _at(sources)}
    chosen = Tensor(_run("scatter", inputs, overwrite=True), [count], DTYPES["int64"])
    return take(concat([x, rows], 0), 0, chosen)


def put_in_place(x: Tensor, index: Tensor, values: Tensor) -> Tensor:
    return reshape(put_rows(reshape(x, [_count(x._shape)]), index, values), x._shape)


def take_range(x: Tensor, axis: int, start: int, stop: int, step: int = 1) -> Tensor:
    if step != 1:
        return take(x, axis, from_numpy(np.arange(start, stop, step, dtype="int64")))
    before, shape = x._shape, _resized(x._shape, axis, stop - start)
    if 0 in shape:
        result = Tensor(None, shape, x._dtype)
    else:
        inputs = {"Input": _wide(x, *_around(before, axis))}
        data = _run("slice", inputs, axes=[1], starts=[start], ends=[stop], infer_flags=[1])
        result = _result(data, shape, x._dtype)

    def padded(grad: Tensor) -> Tensor:
        ends = [
            full(_resized(before, axis, n), 0, grad._dtype) for n in (start, before[axis] - stop)
        ]
        return concat([ends[0], grad, ends[1]], axis)

    return _record(result, x, padded)


def concat(tensors: Sequence[Tensor], axis: int) -> Tensor:
    first = tensors[0]
    rules: List[Any] = []
    total = 0
    for x in tensors:
        start, total = total, total + x._shape[axis]
        rules += [x, lambda grad, start=start, stop=total: take_range(grad, axis, start, stop)]
    shape = _resized(first._shape, axis, total)
    parts = [_wide(x, *_around(x._shape, axis)) for x in tensors if x._data is not None]
    if not parts:
        return _record(Tensor(None, shape, first._dtype), *rules)
    return _record(_result(_run("concat", {"X": parts}, axis=1), shape, first._dtype), *rules)


def nonzero(mask: Tensor) -> Tensor:
    found = None if mask._data is None else _run("where_index", {"Condition": _at(mask)})
    count = 0 if found is None else found.shape[0]
    return Tensor(found if count else None, [count], DTYPES["int64"])
