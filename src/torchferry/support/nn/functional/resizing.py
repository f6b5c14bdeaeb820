"""Resampling to another size. Every mode works one axis at a time."""

import math
from typing import Any, List, Optional, Sequence, Tuple

import numpy as np

from ... import _backend as B
from ..._core import dtypes
from ..._core.kernels import kernel
from ..._core.operations import operation
from ..._core.promotion import cast, computed_in_float32
from ._shared import at_least, at_most, per_axis, require_floating, table
from .adaptive_pools import _adaptive_average_pool

_Scales = Sequence[Optional[float]]
_Taps = Tuple[np.ndarray, np.ndarray]  # Positions and weights, each (taps, outputs).
_RANKS = {"linear": 1, "bilinear": 2, "bicubic": 2, "lanczos": 2, "trilinear": 3}


def _cubic(distance: Any, sharpness: float = -0.75) -> Tuple[Any, Any]:
    """Keys' kernel: its piece for distances up to 1, and its piece from 1 to 2."""
    near = ((sharpness + 2) * distance - (sharpness + 3)) * distance * distance + 1
    return near, (((distance - 5) * distance + 8) * distance - 4) * sharpness


def _pitch(size: int, count: int, scale: Optional[float], corners: bool, real: Any) -> Any:
    """The distance in the input between two outputs, rounded as PyTorch rounds it."""
    if corners:
        return real(size - 1) / real(count - 1) if count > 1 else real(0)
    return real(1 / scale) if scale else real(size) / real(count)


def _point_taps(size: int, count: int, pitch: Any, corners: bool, cubic: bool) -> _Taps:
    steps = np.arange(count, dtype=type(pitch))
    centres = steps * pitch if corners else (steps + 0.5) * pitch - 0.5
    centres = centres if cubic else centres.clip(0)
    below = np.minimum(np.floor(centres), size - 1)
    part = (centres - below).clip(0, 1)
    if cubic:
        weights = [_cubic(part + 1)[1], _cubic(part)[0], _cubic(1 - part)[0], _cubic(2 - part)[1]]
    else:
        weights = [1 - part, part]
    places = np.add.outer(np.arange(len(weights)) - cubic, below.astype(np.int64))
    return places.clip(0, size - 1), np.stack(weights)


def _antialiased_taps(size: int, count: int, pitch: float, mode: str) -> _Taps:
    stretch = max(pitch, 1.0)
    radius = {"bilinear": 1, "bicubic": 2, "lanczos": 3}[mode]
    centres = (np.arange(count) + 0.5) * pitch
    starts = np.maximum((centres - radius * stretch + 0.5).astype(np.int64), 0)
    stops = np.minimum((centres + radius * stretch + 0.5).astype(np.int64), size)
    places = np.add.outer(np.arange(max((stops - starts).max(), 1)), starts)
    distance = np.abs(places + 0.5 - centres) / stretch
    if mode == "bicubic":
        weights = np.where(distance < 1, *_cubic(distance, -0.5))
    else:
        weights = 1 - distance if mode == "bilinear" else np.sinc(distance) * np.sinc(distance / 3)
    weights = np.where((distance < radius) & (places < stops), weights, 0)
    totals = weights.sum(0)
    return places.clip(0, size - 1), weights / np.where(totals == 0, 1, totals)


def _mixed(x: B.Tensor, axis: int, taps: _Taps) -> B.Tensor:
    places, weights = taps
    shape = B.shape(x)
    read = B.take(x, axis, table(places.ravel(), device=x))
    read = B.reshape(read, (*shape[:axis], *places.shape, *shape[axis + 1 :]))
    weights = weights.reshape(weights.shape + (1,) * (len(shape) - axis - 1))
    return B.reduce_sum(read * table(weights, B.dtype(x), device=x), (axis,), False)


@kernel
@computed_in_float32
def _resize_smoothly(
    x: B.Tensor, counts: Sequence[int], scales: _Scales, mode: str, corners: bool, antialias: bool
) -> B.Tensor:
    real = dtypes.to_numpy(B.dtype(x)).type
    for axis, (count, scale) in enumerate(zip(map(int, counts), scales), 2):
        size = int(B.shape(x)[axis])
        pitch = _pitch(size, count, scale, corners, real)
        if size == count and (mode != "bicubic" or antialias):
            x = B.clone(x)
        elif antialias:
            x = _mixed(x, axis, _antialiased_taps(size, count, float(pitch), mode))
        else:
            x = _mixed(x, axis, _point_taps(size, count, pitch, corners, mode == "bicubic"))
    return x


def _in_fixed_point(taps: _Taps) -> Tuple[_Taps, int]:
    """Weights of 16 bits, and what stands for one. Taps on the same pixel are added up first."""
    places, weights = taps[0], taps[1].copy()
    largest = weights.max()
    for tap in range(1, len(places)):
        repeats = places[tap] == places[tap - 1]
        weights[tap] += weights[tap - 1] * repeats
        weights[tap - 1] *= ~repeats
        largest = max(largest, weights[tap].max())
    one = next((2**n for n in range(22) if int(0.5 + largest * 2 ** (n + 1)) >= 2**15), 2**22)
    return (places, np.trunc(weights * one + np.copysign(0.5, weights)).astype(np.int32)), one


def _resize_bytes(
    x: B.Tensor, counts: Sequence[int], scales: _Scales, mode: str, corners: bool, antialias: bool
) -> B.Tensor:
    """As PyTorch does: across and then down, in integers, with each pass rounded to bytes."""
    x = B.cast(x, dtypes.int32)
    for axis in (3, 2):
        size, count = int(B.shape(x)[axis]), int(counts[axis - 2])
        if size == count:
            continue
        pitch = _pitch(size, count, scales[axis - 2], corners, np.float64)
        taps, one = _in_fixed_point(
            _antialiased_taps(size, count, pitch, mode)
            if antialias
            else _point_taps(size, count, pitch, corners, mode == "bicubic")
        )
        x = at_most(at_least((_mixed(x, axis, taps) + one // 2) // one, 0), 255)
    return B.cast(x, dtypes.uint8)


def _scales_for_nearest(sizes: Sequence[int], counts: Sequence[int], scales: _Scales) -> _Scales:
    """On a small image PyTorch drops a scale such as 2.2, if the axis just doubles or stays."""
    if len(sizes) != 2 or any(type(n) is not int for n in (*sizes, *counts)) or sum(counts) > 128:
        return scales
    axes = zip(sizes, counts, scales)
    return [count / size if count in (size, 2 * size) else scale for size, count, scale in axes]


@kernel
def _resize_nearest(x: B.Tensor, counts: Sequence[int], scales: _Scales, exact: bool) -> B.Tensor:
    for axis, (count, scale) in enumerate(zip(counts, scales), 2):
        # In tensors, so that the sizes may be dynamic in an export.
        size, outputs = (B.full((), n, dtypes.float32, x) for n in (B.shape(x)[axis], count))
        pitch = B.full((), 1 / scale, dtypes.float32, x) if scale else size / outputs
        places = (B.cast(B.arange(count, x), dtypes.float32) + (0.5 if exact else 0.0)) * pitch
        x = B.take(x, axis, B.cast(at_most(places, size - 1), dtypes.int64))
    return x


def _scales_of(scale_factor: Any, rank: int) -> List[float]:
    several = isinstance(scale_factor, (tuple, list))
    if several and len(scale_factor) != rank:
        raise ValueError(f"scale_factor {scale_factor} does not fit {rank} spatial dimensions")
    return [float(scale) for scale in (scale_factor if several else [scale_factor] * rank)]


def _scaled_size(size: int, scale: float) -> int:
    if isinstance(size, int):
        return math.floor(size * scale)
    if scale.is_integer():
        return size * int(scale)
    return size // int(1 / scale) if (1 / scale).is_integer() else int(size)


def _check_mode(mode: str, rank: int, align_corners: Optional[bool], antialias: bool) -> None:
    if mode in ("nearest", "nearest-exact", "area"):
        if align_corners is not None:
            raise ValueError("align_corners option can only be set with the interpolating modes")
    elif _RANKS.get(mode) != rank:
        raise NotImplementedError(f"Got {rank + 2}D input, which mode {mode!r} does not take")
    if not 1 <= rank <= 3:
        raise NotImplementedError(f"Only 3D, 4D and 5D input is supported (got {rank + 2}D)")
    if antialias and _RANKS.get(mode) != 2:
        raise ValueError("Anti-alias option is restricted to bilinear, bicubic and lanczos modes")
    if mode == "lanczos" and (align_corners or not antialias):
        raise ValueError("Lanczos mode requires antialias=True and no align_corners")


@operation(autocast="float32 on cuda")
def interpolate(
    input: B.Tensor,
    size: Any = None,
    scale_factor: Any = None,
    mode: str = "nearest",
    align_corners: Optional[bool] = None,
    recompute_scale_factor: Optional[bool] = None,
    antialias: bool = False,
) -> B.Tensor:
    sizes = B.shape(input)[2:]
    _check_mode(mode, len(sizes), align_corners, antialias)
    if (size is None) == (scale_factor is None):
        raise ValueError("exactly one of size or scale_factor should be defined")
    scales: _Scales = [None] * len(sizes)
    if size is None:
        asked = _scales_of(scale_factor, len(sizes))
        counts = tuple(map(_scaled_size, sizes, asked))
        scales = scales if recompute_scale_factor else asked
    elif recompute_scale_factor:
        raise ValueError("recompute_scale_factor is not meaningful with an explicit size.")
    elif isinstance(size, (tuple, list)) and len(size) != len(sizes):
        raise ValueError(f"size {list(size)} does not fit the spatial dimensions {list(sizes)}")
    else:
        counts = per_axis(size, len(sizes), "size")
    if any(each < 1 for each in (*sizes, *counts)):
        raise RuntimeError(f"Input and output sizes should be greater than 0: {sizes}, {counts}")
    if mode == "area":
        return _adaptive_average_pool(input, counts)
    if mode == "nearest":
        return _resize_nearest(input, counts, _scales_for_nearest(sizes, counts, scales), False)
    if mode == "nearest-exact":
        return _resize_nearest(input, counts, scales, True)
    settings = (counts, scales, mode, bool(align_corners), bool(antialias))
    if B.dtype(input) is dtypes.uint8:
        if len(sizes) == 2:
            return _resize_bytes(input, *settings)
        result = _resize_smoothly(B.cast(input, dtypes.float32), *settings)
        return cast(at_most(at_least(B.floor(result + 0.5), 0), 255), dtypes.uint8)
    return _resize_smoothly(require_floating(input, mode), *settings)


def upsample(
    input: B.Tensor,
    size: Any = None,
    scale_factor: Any = None,
    mode: str = "nearest",
    align_corners: Optional[bool] = None,
) -> B.Tensor:
    return interpolate(input, size, scale_factor, mode, align_corners)


def upsample_nearest(input: B.Tensor, size: Any = None, scale_factor: Any = None) -> B.Tensor:
    return interpolate(input, size, scale_factor)


def upsample_bilinear(input: B.Tensor, size: Any = None, scale_factor: Any = None) -> B.Tensor:
    return interpolate(input, size, scale_factor, "bilinear", True)
