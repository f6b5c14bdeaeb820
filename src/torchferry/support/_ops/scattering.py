"""Writing elements by index or mask. Each function returns a changed copy."""

from typing import Any, Optional, Sequence

from .. import _backend as B
from .._core import dtypes
from .._core.arguments import axis_of, broadcast, broadcast_shape, count_of, is_tensor, product
from .._core.operations import operation
from .._core.promotion import as_operand, cast
from .gathering import (
    _as_index,
    _check_index_fits,
    _check_mask,
    _flat_positions,
    _in_range,
    nonzero,
)
from .reductions import prod
from .shorthand import (
    choose,
    filled_like,
    flat,
    is_differentiated,
    is_inexact,
    move_axis,
    require_rank,
    require_same_dtype,
    resized,
    scalar_of,
    with_an_axis,
    with_gradient_of,
)


def _overwrite(x: B.Tensor, positions: B.Tensor, values: B.Tensor) -> B.Tensor:
    result = B.put_rows(x, positions, values)
    if not is_differentiated(values):
        return result
    # In PyTorch every value that is written to a position gets its gradient, not only the last.
    cleared = B.put_rows(x, positions, filled_like(values, 0))
    return with_gradient_of(result, B.add_rows(cleared, positions, _finite_part(values)))


def _finite_part(x: B.Tensor) -> B.Tensor:
    return choose(x - x == 0, x, 0)


def _accumulate(x: B.Tensor, positions: B.Tensor, values: B.Tensor) -> B.Tensor:
    if B.dtype(x) is not dtypes.bool_:
        return B.add_rows(x, positions, values)
    return B.add_rows(cast(x, dtypes.int64), positions, cast(values, dtypes.int64)) > 0


def _tally(size: int, positions: B.Tensor) -> B.Tensor:
    return B.add_rows(
        B.full((size,), 0, dtypes.int64, positions), positions, filled_like(positions, 1)
    )


def _group_products(size: int, groups: B.Tensor, values: B.Tensor) -> B.Tensor:
    """Lays each group out as a row, padded with ones."""
    counts, order = _tally(size, groups), B.argsort(groups, 0)
    width = scalar_of(B.reduce_max(counts, [0], False))
    rows = B.take(groups, 0, order)
    columns = B.arange(count_of(rows), groups) - B.take(B.cumsum(counts, 0) - counts, 0, rows)
    table = B.full((size * width,), 1, B.dtype(values), values)
    table = B.put_rows(table, rows * width + columns, B.take(values, 0, order))
    return prod(B.reshape(table, (size, width)), 1, dtype=B.dtype(values))


def _group_extremes(size: int, groups: B.Tensor, values: B.Tensor, largest: bool) -> B.Tensor:
    order = B.argsort(values if largest else -values if is_inexact(values) else ~values, 0)
    zeros = B.full((size,), 0, B.dtype(values), values)
    result = B.put_rows(zeros, B.take(groups, 0, order), B.take(B.detach(values), 0, order))
    if not is_differentiated(values):
        return result
    winners = values == B.take(result, 0, groups)
    ties = B.add_rows(zeros, groups, cast(winners, B.dtype(values)))
    total = B.add_rows(zeros, groups, choose(winners, values, 0))
    return with_gradient_of(result, total / choose(ties == 0, 1, ties))


def _reduce_into(
    x: B.Tensor, positions: B.Tensor, values: B.Tensor, reduce: str, include_self: bool
) -> B.Tensor:
    """All three tensors are 1-D."""
    size = count_of(x)
    if reduce not in ("sum", "prod", "mean", "amax", "amin"):
        raise RuntimeError(f"reduce must be sum, prod, mean, amax or amin, not {reduce!r}")
    own = B.arange(size, x) if include_self else B.nonzero(_tally(size, positions) == 0)
    groups, values = B.concat([own, positions], 0), B.concat([B.take(x, 0, own), values], 0)
    if reduce == "prod":
        return _group_products(size, groups, values)
    if reduce in ("amax", "amin"):
        return _group_extremes(size, groups, values, reduce == "amax")
    total = _accumulate(filled_like(x, 0), groups, values)
    if reduce == "sum":
        return total
    counts = cast(_tally(size, groups), B.dtype(x))
    return total / counts if is_inexact(x) else total // counts


def _scatter_with(
    write: Any, api: str, input: B.Tensor, dim: int, index: B.Tensor, src: Any
) -> B.Tensor:
    axis, x = axis_of(dim, B.ndim(input)), with_an_axis(input)
    if not count_of(index):
        return B.clone(input)
    index = with_an_axis(_as_index(api, index))
    _check_index_fits(api, index, x, axis)
    if is_tensor(src) and (B.ndim(src) or B.dtype(src) is B.dtype(x)):
        require_same_dtype(api, x, src)
        values = with_an_axis(src) if B.ndim(src) else broadcast(src, B.shape(index))
        _check_index_fits(api, index, values, None)
        for each, (size, present) in enumerate(zip(B.shape(index), B.shape(values))):
            values = values if size == present else B.take_range(values, each, 0, size)
    else:
        values = broadcast(as_operand(src, B.dtype(x), x), B.shape(index))
    result = write(flat(x), _flat_positions(B.shape(x), axis, index), flat(values))
    return B.reshape(result, B.shape(input))


@operation(method=True, in_place=True)
def scatter(
    input: B.Tensor,
    dim: int,
    index: B.Tensor,
    src: Any = None,
    *,
    value: Any = None,
    reduce: Optional[str] = None,
) -> B.Tensor:
    if (src is None) == (value is None):
        raise TypeError("scatter takes either src or value")
    src = value if src is None else src
    if reduce == "add":
        return scatter_add(input, dim, index, src)
    if reduce == "multiply":
        return scatter_reduce(input, dim, index, src, "prod")
    if reduce is not None:
        raise RuntimeError(f"reduce must be 'add' or 'multiply', not {reduce!r}")
    return _scatter_with(_overwrite, "scatter", input, dim, index, src)


@operation(method=True, in_place=True, autocast="widest on cuda")
def scatter_add(input: B.Tensor, dim: int, index: B.Tensor, src: B.Tensor) -> B.Tensor:
    return _scatter_with(_accumulate, "scatter_add", input, dim, index, src)


@operation(method=True, in_place=True)
def scatter_reduce(
    input: B.Tensor,
    dim: int,
    index: B.Tensor,
    src: B.Tensor,
    reduce: str,
    *,
    include_self: bool = True,
) -> B.Tensor:
    def write(x: B.Tensor, positions: B.Tensor, values: B.Tensor) -> B.Tensor:
        return _reduce_into(x, positions, values, reduce, include_self)

    return _scatter_with(write, "scatter_reduce", input, dim, index, src)


def _write_slices(
    write: Any, api: str, input: B.Tensor, dim: int, index: B.Tensor, source: B.Tensor
) -> B.Tensor:
    require_rank(api, index, 0, 1)
    require_same_dtype(api, input, source)
    axis, x, source = axis_of(dim, B.ndim(input)), with_an_axis(input), with_an_axis(source)
    wanted = resized(B.shape(x), axis, count_of(index))
    if list(B.shape(source)) != wanted:
        raise RuntimeError(f"{api} expects a source of shape {wanted}, not {list(B.shape(source))}")
    rows = _in_range(flat(_as_index(api, index)), B.shape(x)[axis])
    result = write(move_axis(x, axis, 0), rows, move_axis(source, axis, 0))
    return B.reshape(move_axis(result, 0, axis), B.shape(input))


@operation(method=True, in_place=True)
def index_add(
    input: B.Tensor, dim: int, index: B.Tensor, source: B.Tensor, *, alpha: Any = 1
) -> B.Tensor:
    scaled = source if alpha == 1 else source * as_operand(alpha, B.dtype(source), source)
    return _write_slices(_accumulate, "index_add", input, dim, index, scaled)


@operation(method=True, autocast="widest on cpu")
def index_copy(input: B.Tensor, dim: int, index: B.Tensor, source: B.Tensor) -> B.Tensor:
    return _write_slices(_overwrite, "index_copy", input, dim, index, source)


@operation(method=True, in_place=True)
def index_reduce(
    input: B.Tensor,
    dim: int,
    index: B.Tensor,
    source: B.Tensor,
    reduce: str,
    *,
    include_self: bool = True,
) -> B.Tensor:
    def write(x: B.Tensor, rows: B.Tensor, values: B.Tensor) -> B.Tensor:
        spread = broadcast(
            B.reshape(rows, resized([1] * B.ndim(x), 0, *B.shape(rows))), B.shape(values)
        )
        return scatter_reduce(x, 0, spread, values, reduce, include_self=include_self)

    return _write_slices(write, "index_reduce", input, dim, index, source)


@operation(method=True, in_place=True)
def index_fill(input: B.Tensor, dim: int, index: B.Tensor, value: Any) -> B.Tensor:
    require_rank("index_fill", index, 0, 1)
    axis, shape = axis_of(dim, B.ndim(input)), B.shape(with_an_axis(input))
    rows = _in_range(flat(_as_index("index_fill", index)), shape[axis], wrap=True)
    lined_up = resized([1] * len(shape), axis, shape[axis]) if B.ndim(input) else ()
    chosen = B.reshape(_tally(shape[axis], rows) > 0, lined_up)
    return B.where(chosen, as_operand(value, B.dtype(input), input), input)


@operation(method=True, in_place=True)
def put(input: B.Tensor, index: B.Tensor, source: B.Tensor, accumulate: bool = False) -> B.Tensor:
    positions = _in_range(flat(_as_index("put", index)), count_of(input), wrap=True)
    write = _accumulate if accumulate else _overwrite
    result = _write_slices(write, "put", flat(input), 0, positions, flat(source))
    return B.reshape(result, B.shape(input))


@operation(method=True)
def index_put(
    input: B.Tensor, indices: Sequence[B.Tensor], values: B.Tensor, accumulate: bool = False
) -> B.Tensor:
    require_same_dtype("index_put", input, values)
    columns: list = []
    for index in indices:
        is_mask = B.dtype(index) is dtypes.bool_ or B.dtype(index) is dtypes.uint8
        columns += nonzero(index, as_tuple=True) if is_mask else [_as_index("index_put", index)]
    shape = B.shape(input)
    if len(columns) > len(shape):
        raise IndexError(f"too many indices for a tensor of dimension {len(shape)}")
    rows = B.full(broadcast_shape(*map(B.shape, columns)), 0, dtypes.int64, input)
    for column, size in zip(columns, shape):
        rows = rows * size + _in_range(column, size, wrap=True)
    rest = shape[len(columns) :]
    values = B.reshape(broadcast(values, (*B.shape(rows), *rest)), (count_of(rows), *rest))
    table = B.reshape(input, (product(shape[: len(columns)]), *rest))
    return B.reshape((_accumulate if accumulate else _overwrite)(table, flat(rows), values), shape)


@operation(method=True, in_place=True)
def masked_scatter(input: B.Tensor, mask: B.Tensor, source: B.Tensor) -> B.Tensor:
    _check_mask("masked_scatter", mask)
    require_same_dtype("masked_scatter", input, source)
    shape = broadcast_shape(B.shape(input), B.shape(mask))
    positions = B.nonzero(flat(broadcast(mask, shape)))
    if count_of(positions) > count_of(source):
        raise RuntimeError("masked_scatter: source has fewer elements than the mask selects")
    values = B.take_range(flat(source), 0, 0, count_of(positions))
    return B.reshape(B.put_rows(flat(broadcast(input, shape)), positions, values), shape)
