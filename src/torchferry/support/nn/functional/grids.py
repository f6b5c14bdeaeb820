"""Sampling at arbitrary coordinates."""

import itertools
from typing import Any, List, Optional, Sequence, Tuple

import numpy as np

from ... import _backend as B
from ..._core import dtypes
from ..._core.arguments import product, sizes_of
from ..._core.kernels import kernel
from ..._core.operations import operation
from ..._core.promotion import computed_in_float32
from ..._ops import pointwise
from ..._ops.comparison import where
from ._shared import as_rows, require_floating, swap, table
from ._windows import flatten_space
from .resizing import _cubic


def _brought_inside(place: B.Tensor, size: int, padding: str, corners: bool) -> B.Tensor:
    if padding == "zeros":
        return place
    if padding == "reflection":
        low, span = (0.0, size - 1) if corners else (-0.5, size)
        if span:
            distance = where(place < low, low - place, place - low)
            flips = B.floor(B.detach(distance) / span)
            rest = distance - flips * span
            place = where(flips % 2 == 0, rest, span - rest) + low
    return where(place > 0, where(place < size - 1, place, size - 1), 0)


def _axis_taps(
    coordinate: B.Tensor, size: int, mode: str, padding: str, corners: bool
) -> List[Tuple[B.Tensor, Any]]:
    """The positions to read along one axis, each with its weight, which is zero outside."""
    place = (coordinate + 1) / 2 * (size - 1) if corners else ((coordinate + 1) * size - 1) / 2
    if mode != "bicubic":
        place = _brought_inside(place, size, padding, corners)
    below = B.floor(B.detach(place))
    part = place - below
    if mode == "nearest":
        taps = [(pointwise.round(B.detach(place)), part * 0 + 1)]
    elif mode == "bilinear":
        taps = [(below, 1 - part), (below + 1, part)]
    else:
        weights = [_cubic(part + 1)[1], _cubic(part)[0], _cubic(1 - part)[0], _cubic(2 - part)[1]]
        places = [_brought_inside(below + step, size, padding, corners) for step in (-1, 0, 1, 2)]
        taps = list(zip(places, weights))
    checked = []
    for position, weight in taps:
        inside = (position >= 0) & (position < size)
        checked.append((B.cast(where(inside, position, 0), dtypes.int64), where(inside, weight, 0)))
    return checked


@kernel
@computed_in_float32
def _sample_grid(x: B.Tensor, grid: B.Tensor, mode: str, padding: str, corners: bool) -> B.Tensor:
    batch, channels, *sizes = B.shape(x)
    counts = B.shape(grid)[1:-1]
    points = B.reshape(grid, (batch, product(counts), len(sizes)))
    pixels = B.reshape(swap(flatten_space(x), 1, 2), (batch * product(sizes), channels))
    # A grid lists its coordinates from the last axis to the first.
    axes = [
        _axis_taps(points[:, :, -1 - axis], size, mode, padding, corners)
        for axis, size in enumerate(sizes)
    ]
    total: Any = 0
    for corner in itertools.product(*axes):
        row = B.reshape(B.arange(batch, x), (batch, 1))
        weight: Any = 1
        for size, (position, share) in zip(sizes, corner):
            row, weight = row * size + position, weight * share
        total = total + B.take(pixels, 0, as_rows(row)) * as_rows(weight)[:, None]
    total = swap(B.reshape(total, (batch, product(counts), channels)), 1, 2)
    return B.reshape(B.compact(total), (batch, channels, *counts))


@operation(autocast="float32")
def grid_sample(
    input: B.Tensor,
    grid: B.Tensor,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: Optional[bool] = None,
) -> B.Tensor:
    if mode not in ("bilinear", "nearest", "bicubic"):
        raise ValueError(f"expected mode to be 'bilinear', 'nearest' or 'bicubic', not {mode!r}")
    if padding_mode not in ("zeros", "border", "reflection"):
        raise ValueError(f"expected 'zeros', 'border' or 'reflection', not {padding_mode!r}")
    shape, points = B.shape(require_floating(input, "grid_sample")), B.shape(grid)
    fits = len(points) == len(shape) and points[-1] == len(shape) - 2
    if len(shape) not in (4, 5) or not fits or (points[0] != shape[0] and not B.is_traced(grid)):
        raise RuntimeError(f"a grid of {list(points)} does not fit an input of {list(shape)}")
    if mode == "bicubic" and len(shape) == 5:
        raise RuntimeError("bicubic interpolation only supports 4D input")
    if B.dtype(grid) is not B.dtype(input):
        raise RuntimeError("grid_sample expects input and grid to have the same dtype")
    return _sample_grid(input, grid, mode, padding_mode, bool(align_corners))


@operation
def affine_grid(
    theta: B.Tensor, size: Sequence[int], align_corners: Optional[bool] = None
) -> B.Tensor:
    batch, _, *sizes = sizes_of([list(size)])
    rank = len(sizes)
    if dtypes.kind_of(theta) != dtypes.FLOATING or any(each < 1 for each in (batch, *sizes)):
        raise ValueError("affine_grid expects a floating point theta and a positive size")
    if rank not in (2, 3) or B.shape(theta)[1:] != (rank, rank + 1):
        raise ValueError(f"a theta of {list(B.shape(theta))} does not fit the size {list(size)}")
    steps = [
        np.linspace(-1, 1, n) * (n > 1 if align_corners else (n - 1) / n) for n in map(int, sizes)
    ]
    base = np.stack([*np.meshgrid(*steps, indexing="ij")[::-1], np.ones(sizes)], -1)
    points = B.matmul(
        table(base.reshape(1, -1, rank + 1), B.dtype(theta), device=theta), swap(theta, 1, 2)
    )
    return B.reshape(points, (batch, *sizes, rank))
