"""Sorting, and the position of the largest value."""

import math

from .arithmetic import add, bitwise_not, cumsum, equal, less_equal, multiply, reduce_max, where
from .movement import cast, concat, permute, reshape, take, take_range
from .tensors import DTYPES, Tensor, _around, _is_floating, _run, _wide, arange, detach, full

_INT64 = DTYPES["int64"]


def argmax(x: Tensor, axis: int) -> Tensor:
    x, size = detach(x), x._shape[axis]
    minus_one = full((), -1, _INT64)
    steps = reshape(multiply(arange(size), minus_one), (size, *[1] * (len(x._shape) - axis - 1)))
    # The largest of the negated positions is the first.
    candidates = where(equal(x, reduce_max(x, [axis], True)), steps, full((), -size, _INT64))
    return multiply(reduce_max(candidates, [axis], False), minus_one)


def _unstable_order(rows: Tensor) -> Tensor:
    order = _run("argsort", {"X": _wide(rows, *rows._shape)}, "Indices", "Out", axis=1)
    return Tensor(order, rows._shape, _INT64)


def _arranged(rows: Tensor, order: Tensor) -> Tensor:
    count, size = rows._shape
    starts = reshape(multiply(arange(count), full((), size, _INT64)), (count, 1))
    flat = take(reshape(rows, [count * size]), 0, reshape(add(order, starts), [count * size]))
    return reshape(flat, rows._shape)


def _stable_order(rows: Tensor) -> Tensor:
    """Paddle's sort mixes equal values up, so a second one orders them by position."""
    count, size = rows._shape
    is_nan = bitwise_not(less_equal(rows, rows))
    if _is_floating(rows._dtype):
        rows = where(is_nan, full((), math.inf, rows._dtype), rows)
    order = _unstable_order(rows)
    values = _arranged(rows, order)
    rises = bitwise_not(equal(take_range(values, 1, 1, size), take_range(values, 1, 0, size - 1)))
    ranks = cumsum(concat([full((count, 1), 0, _INT64), cast(rises, _INT64)], 1), 1)
    ranks = add(ranks, cast(_arranged(is_nan, order), _INT64))
    return _arranged(order, _unstable_order(add(multiply(ranks, full((), size, _INT64)), order)))


def argsort(x: Tensor, axis: int) -> Tensor:
    if x._data is None:
        return full(x._shape, 0, _INT64)
    before, size, after = _around(x._shape, axis)
    rows = reshape(
        permute(reshape(detach(x), (before, size, after)), [0, 2, 1]), (before * after, size)
    )
    order = reshape(_stable_order(rows), (before, after, size))
    return reshape(permute(order, [0, 2, 1]), x._shape)
