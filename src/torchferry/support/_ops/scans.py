"""Running totals and differences along an axis."""

from typing import Any, Callable, Optional

from .. import _backend as B
from .._core import dtypes
from .._core.arguments import axes_of, axis_of, broadcast, is_tensor
from .._core.operations import operation
from .._core.promotion import computed_in_float32, floating, promote
from .._core.results import named_result
from .exponentials import logaddexp
from .gathering import gather
from .pointwise import isnan
from .reductions import _accumulable
from .shorthand import positions_along, resized, with_an_axis

_CumMax = named_result("cummax", "values indices")
_CumMin = named_result("cummin", "values indices")


def _along(function: Callable[..., Any], x: B.Tensor, dim: int, *extra: Any) -> B.Tensor:
    """`function(x, axis, *extra)`, which keeps the shape; also where `x` is 0-d."""
    rank = B.ndim(x)
    axis = axis_of(dim, rank)
    if rank:
        return function(x, axis, *extra)
    return B.reshape(function(with_an_axis(x), axis, *extra), ())


@computed_in_float32
def _scan(x: B.Tensor, axis: int, combine: Callable[..., Any]) -> B.Tensor:
    """Doubles the reach of `combine(earlier, later)` in each round."""
    size, reach = B.shape(x)[axis], 1
    while reach < size:
        joined = combine(B.take_range(x, axis, 0, size - reach), B.take_range(x, axis, reach, size))
        x, reach = B.concat([B.take_range(x, axis, 0, reach), joined], axis), reach * 2
    return x if size > 1 else B.clone(x)


@operation(method=True, in_place=True, autocast="float32 on cuda")
def cumsum(input: B.Tensor, dim: int, *, dtype: Optional[B.DType] = None) -> B.Tensor:
    return _along(B.cumsum, _accumulable(input, dtype), dim)


@operation(method=True, in_place=True, autocast="float32 on cuda")
def cumprod(input: B.Tensor, dim: int, *, dtype: Optional[B.DType] = None) -> B.Tensor:
    return _along(_scan, _accumulable(input, dtype), dim, B.multiply)


@operation(method=True)
def logcumsumexp(input: B.Tensor, dim: int) -> B.Tensor:
    return _along(_scan, floating(input), dim, logaddexp)


def _leader_positions(x: B.Tensor, axis: int, trails: Callable[..., Any]) -> B.Tensor:
    """The last of equal values leads, and so does NaN."""

    def leader(earlier: B.Tensor, later: B.Tensor) -> B.Tensor:
        old, new = gather(x, axis, earlier), gather(x, axis, later)
        return B.where(trails(old, new) | isnan(new), later, earlier)

    positions = positions_along(B.shape(x)[axis], axis, B.ndim(x), device=x)
    return _scan(broadcast(positions, B.shape(x)), axis, leader)


@operation(method=True)
def cummax(input: B.Tensor, dim: int) -> Any:
    indices = _along(_leader_positions, B.detach(input), dim, B.less_equal)
    return _CumMax(gather(input, dim, indices), indices)


@operation(method=True)
def cummin(input: B.Tensor, dim: int) -> Any:
    indices = _along(_leader_positions, B.detach(input), dim, lambda old, new: old >= new)
    return _CumMin(gather(input, dim, indices), indices)


def _neighbours(x: B.Tensor, axis: int) -> Any:
    size = B.shape(x)[axis]
    pairs = max(size - 1, 0)
    return B.take_range(x, axis, 0, pairs), B.take_range(x, axis, size - pairs, size)


@operation(method=True)
def diff(
    input: B.Tensor, n: int = 1, dim: int = -1, prepend: Any = None, append: Any = None
) -> B.Tensor:
    if n < 0 or not B.ndim(input):
        raise RuntimeError("diff needs an input with an axis, and an order that is not negative")
    axis = axis_of(dim, B.ndim(input))
    if not n:
        return B.clone(input)
    x = B.concat(promote(*[part for part in (prepend, input, append) if part is not None]), axis)
    for _ in range(n):
        left, right = _neighbours(x, axis)
        x = right != left if B.dtype(x) is dtypes.bool_ else right - left
    return x


def _trapezoid_areas(y: B.Tensor, x: Any, dx: Any, axis: int) -> B.Tensor:
    left, right = _neighbours(y, axis)
    if x is None:
        return (left + right) * (1 if dx is None else dx) / 2
    if dx is not None:
        raise TypeError("give either x or dx")
    if B.ndim(x) == 1:
        x = B.reshape(x, (*B.shape(x), *[1] * (B.ndim(y) - axis - 1)))
    return (left + right) * diff(x, 1, axis - B.ndim(y)) / 2


@operation
def trapezoid(y: B.Tensor, x: Any = None, *, dx: Any = None, dim: int = -1) -> B.Tensor:
    axis = axis_of(dim, B.ndim(y))
    return B.reduce_sum(_trapezoid_areas(y, x, dx, axis), [axis], False)


@operation
def cumulative_trapezoid(y: B.Tensor, x: Any = None, *, dx: Any = None, dim: int = -1) -> B.Tensor:
    axis = axis_of(dim, B.ndim(y))
    return B.cumsum(_trapezoid_areas(y, x, dx, axis), axis)


def _slope(y: B.Tensor, axis: int, spacing: Any, edge_order: int) -> B.Tensor:
    """The slope of the parabola through each three neighbours."""
    size = B.shape(y)[axis]
    if edge_order not in (1, 2) or size <= edge_order:
        raise RuntimeError("gradient needs an edge_order of 1 or 2, and more points than that")
    steps = (
        diff(spacing)
        if is_tensor(spacing) and B.ndim(spacing)
        else B.full((size - 1,), 0, B.dtype(y), y) + spacing
    )
    steps = B.reshape(steps, resized([1] * B.ndim(y), axis, size - 1))
    chords = diff(y, 1, axis) / steps
    (left, right), (before, after) = _neighbours(steps, axis), _neighbours(chords, axis)
    bends = (after - before) / (left + right)
    ends = [B.take_range(chords, axis, at, at + 1) for at in (0, size - 2)]
    if edge_order == 2:
        ends[0] = ends[0] - B.take_range(bends * left, axis, 0, 1)
        ends[1] = ends[1] + B.take_range(bends * right, axis, size - 3, size - 2)
    return B.concat([ends[0], before + bends * left, ends[1]], axis)


@operation
def gradient(input: B.Tensor, *, spacing: Any = 1, dim: Any = None, edge_order: int = 1) -> Any:
    axes = list(range(B.ndim(input))) if dim is None else axes_of(dim, B.ndim(input))
    spacings = (
        spacing
        if isinstance(spacing, (tuple, list))
        else [1 if spacing is None else spacing] * len(axes)
    )
    if len(spacings) != len(axes):
        raise RuntimeError(f"gradient got {len(spacings)} spacings for {len(axes)} dimensions")
    return tuple(_slope(floating(input), *pair, edge_order) for pair in zip(axes, spacings))


trapz = trapezoid
