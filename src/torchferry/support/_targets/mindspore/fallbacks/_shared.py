"""Small steps that several fallbacks take."""

from typing import Any, Callable, Sequence

import mindspore as ms
import numpy as np
from mindspore import ops


def axis_of(axis: int, x: Any) -> int:
    rank = max(x.ndim, 1)
    if not -rank <= axis < rank:
        raise ValueError(f"axis must be in [{-rank}, {rank - 1}], but got {axis}")
    return axis % rank


def constant(values: Any, like: Any) -> Any:
    """MindSpore would round a bare Python float to float32."""
    return ms.Tensor(np.array(values), like.dtype)


def positions(values: Any) -> Any:
    return ms.Tensor(np.array(values, "int64"))


def along(values: Any, axis: int, rank: int) -> Any:
    """A 1-D tensor, shaped to broadcast along one axis."""
    return ops.reshape(values, (-1,) + (1,) * (rank - axis - 1))


def shifted(x: Any, axis: int, steps: int) -> Any:
    """`x` moved `steps` along an axis, with its first `steps` items left as they are."""
    head, rest = ops.narrow(x, axis, 0, steps), ops.narrow(x, axis, 0, x.shape[axis] - steps)
    return ops.concat((head, rest), axis)


def doublings(size: int) -> Sequence[int]:
    """The distances over which a parallel scan combines items."""
    return [2**power for power in range(max(size - 1, 0).bit_length())]


def scattered(rows: Any, index: Any, updates: Any, combine: Callable[[Any, Any], Any]) -> Any:
    """The matrix `rows`, with `rows[index[i]] = combine(rows[index[i]], updates[i])` in order."""
    count, added = rows.shape[0], index.shape[0]
    if not added:
        return rows
    if not 0 <= int(ops.amin(index)) <= int(ops.amax(index)) < count:
        raise IndexError(f"an index is outside [0, {count})")
    # Sorting brings each row's updates together, and a scan then folds each such run.
    order = ops.argsort(ops.cast(index, ms.int64) * added + positions(range(added)), 0)
    index, updates = ops.gather(index, order, 0), ops.gather(updates, order, 0)
    for steps in doublings(added):
        same_run = ops.logical_and(
            ops.equal(shifted(index, 0, steps), index), positions(range(added)) >= steps
        )
        folded = combine(shifted(updates, 0, steps), updates)
        updates = ops.where(along(same_run, 0, 2), folded, updates)
    following = ops.concat((index, constant([-1], index)), 0)
    ends_run = ops.ne(ops.narrow(following, 0, 1, added), index)
    ends = ops.where(ends_run, positions(range(1, added + 1)), positions(0))
    sources = ops.unsorted_segment_sum(ends, index, count)
    totals = ops.gather(updates, ops.maximum(sources - 1, positions(0)), 0)
    return ops.where(along(sources > 0, 0, 2), combine(rows, totals), rows)
