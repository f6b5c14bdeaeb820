"""Vector norms and distances."""

from typing import Any, Optional, Sequence

from .. import _backend as B
from .._core import dtypes
from .._core.arguments import axis_of
from .._core.operations import operation
from .._core.promotion import cast, computed_in_float32
from .moments import _root, _squared_size
from .pointwise import _as_step
from .reductions import _reduced_count, amax, amin
from .shorthand import (
    INF,
    choose,
    insert_axis,
    is_differentiated,
    reduce_over,
    require_inexact,
    scalar_of,
    transposed,
)


def _power_of_size(size: B.Tensor, exponent: float) -> B.Tensor:
    """Zeros pass back no gradient, where a small exponent would give an infinite one."""
    if exponent >= 1 or not is_differentiated(size):
        return size**exponent
    zero = size == 0
    return choose(zero, 0 if exponent > 0 else INF, choose(zero, 1, size) ** exponent)


@computed_in_float32
def _p_norm(x: B.Tensor, axes: Sequence[int], keep: bool, p: float) -> B.Tensor:
    if p == 2:
        return _root(B.reduce_sum(_squared_size(x), axes, keep))
    size = B.absolute(x)
    if p == 1 or (p > 0 and _reduced_count(x, axes) == 0):
        return B.reduce_sum(size, axes, keep)
    if p == 0:
        return B.reduce_sum(cast(size != 0, B.dtype(size)), axes, keep)
    if p in (INF, -INF):
        return (amax if p > 0 else amin)(size, axes, keep)
    return _power_of_size(B.reduce_sum(_power_of_size(size, p), axes, keep), 1 / p)


def _vector_norm(
    x: B.Tensor, p: Any, dim: Any, keepdim: bool, dtype: Optional[B.DType] = None
) -> B.Tensor:
    x = x if dtype is None else cast(x, dtypes.checked(dtype))
    require_inexact("norm", x)
    return reduce_over(_p_norm, x, dim, keepdim, float(scalar_of(p)))


@operation(method=True, autocast="float32 on cuda")
def dist(input: B.Tensor, other: B.Tensor, p: float = 2) -> B.Tensor:
    return _vector_norm(input - other, p, None, False)


@operation(method=True, in_place=True, autocast="float32 on cuda")
def renorm(input: B.Tensor, p: float, dim: int, maxnorm: float) -> B.Tensor:
    if B.ndim(input) < 2 or p <= 0 or maxnorm < 0:
        raise RuntimeError("renorm needs two or more dimensions, p > 0 and maxnorm >= 0")
    axis = axis_of(dim, B.ndim(input))
    sizes = _vector_norm(input, p, [a for a in range(B.ndim(input)) if a != axis], True)
    return input * choose(sizes > maxnorm, maxnorm / (sizes + 1e-7), 1)


@operation
def norm_except_dim(v: B.Tensor, pow: int = 2, dim: int = 0) -> B.Tensor:
    if dim == -1:
        return _vector_norm(v, pow, None, False)
    others = [axis for axis in range(B.ndim(v)) if axis != axis_of(dim, B.ndim(v))]
    return _vector_norm(v, pow, others, True) if others else B.absolute(v)


def _lengths(differences: B.Tensor, p: float) -> B.Tensor:
    """With p = 0, a distance passes back zeros, where a norm passes back nothing."""
    lengths = _vector_norm(differences, p, -1, False)
    if p == 0 and is_differentiated(differences):
        return _as_step(lengths, B.reduce_sum(differences, [B.ndim(differences) - 1], False))
    return lengths


@operation(autocast="float32")
def cdist(
    x1: B.Tensor,
    x2: B.Tensor,
    p: float = 2.0,
    compute_mode: str = "use_mm_for_euclid_dist_if_necessary",
) -> B.Tensor:
    if B.ndim(x1) < 2 or B.ndim(x2) < 2 or B.shape(x1)[-1] != B.shape(x2)[-1] or p < 0:
        raise RuntimeError("cdist needs two sets of points with the same width, and p >= 0")
    if compute_mode == "use_mm_for_euclid_dist_if_necessary":
        by_product = B.shape(x1)[-2] > 25 or B.shape(x2)[-2] > 25
    elif compute_mode in ("use_mm_for_euclid_dist", "donot_use_mm_for_euclid_dist"):
        by_product = compute_mode.startswith("use")
    else:
        raise ValueError(f"{compute_mode} is not a valid value for compute_mode")
    if p != 2 or not by_product:
        return _lengths(insert_axis(x1, -2) - insert_axis(x2, -3), p)
    rows, columns = x1, transposed(x2)
    squares = B.reduce_sum(rows * rows, [B.ndim(rows) - 1], True) - B.matmul(rows, columns) * 2
    squares = squares + B.reduce_sum(columns * columns, [B.ndim(columns) - 2], True)
    return _root(choose(squares < 0, 0, squares))
