"""The fallback for `interpolate`: along each axis, a weighted sum of a few gathered slices."""

import math
from typing import Any, List, Optional, Tuple

import mindspore as ms
import numpy as np
from mindspore import ops

from ._shared import along, constant, positions
from .devices import fills

Taps = List[Tuple[np.ndarray, np.ndarray]]  # Sources and their weights.
_RANKS = {"linear": (3,), "bilinear": (4,), "bicubic": (4,), "trilinear": (5,)}
_UNALIGNED = ("nearest", "nearest-exact", "area")


def _cubic_taps(centres: np.ndarray, size: int, aligned: bool) -> Taps:
    """MindSpore's own differ from PyTorch's: it reads weights from a table of 1024."""
    below, sharpness = np.floor(centres), -0.75 if aligned else -0.5
    taps = []
    for offset in (-1, 0, 1, 2):
        d = np.abs(np.rint((centres - below) * 1024) / 1024 - offset)
        near = ((sharpness + 2) * d - sharpness - 3) * d * d + 1
        weights = np.where(d <= 1, near, sharpness * (((d - 5) * d + 8) * d - 4))
        inside = aligned | ((below + offset >= 0) & (below + offset < size))
        taps.append((below + offset, weights * inside))
    total = sum(weights for _, weights in taps)
    return [(sources, weights / total) for sources, weights in taps]


def _taps(mode: str, size: int, count: int, scale: Optional[float], aligned: bool) -> Taps:
    places = np.arange(count, dtype="float32")
    pitch = np.float32(1 / scale if scale else size / count)
    if mode.startswith("nearest"):
        return [(np.floor((places + (0.5 if mode != "nearest" else 0)) * pitch), np.ones(count))]
    if mode == "area":
        starts, ends = np.arange(count) * size // count, -(-np.arange(1, count + 1) * size // count)
        widths = ends - starts
        return [
            (np.minimum(starts + n, ends - 1), (n < widths) / widths) for n in range(max(widths))
        ]
    if aligned:
        centres = places * np.float32((size - 1) / max(count - 1, 1))
    else:
        centres = (places + 0.5) * pitch - 0.5
    if mode == "bicubic":
        return _cubic_taps(centres, size, aligned)
    below = np.floor(centres)
    return [(below, 1 - (centres - below)), (below + 1, centres - below)]


def _per_axis(value: Any, rank: int, name: str) -> List[Any]:
    values = list(value) if isinstance(value, (tuple, list)) else [value] * rank
    if len(values) != rank or min(values) <= 0:
        raise ValueError(f"{name} must be positive, with one value for each of {rank} axes")
    return values


@fills("Ascend")
def interpolate(
    input: Any,
    size: Any = None,
    scale_factor: Any = None,
    mode: str = "nearest",
    align_corners: Optional[bool] = None,
    recompute_scale_factor: Optional[bool] = None,
) -> Any:
    if input.ndim not in ((3, 4, 5) if mode in _UNALIGNED else _RANKS.get(mode, ())):
        raise ValueError(f"there is no mode {mode!r} for an input of {input.ndim} dimensions")
    if (size is None) == (scale_factor is None) or (size is not None and recompute_scale_factor):
        raise ValueError("give either size, or scale_factor and perhaps recompute_scale_factor")
    if align_corners is not None and mode in _UNALIGNED:
        raise ValueError(f"align_corners has no meaning in mode {mode!r}")
    sizes, scales = input.shape[2:], [None] * (input.ndim - 2)
    if size is None:
        factors = _per_axis(scale_factor, len(sizes), "scale_factor")
        size = [math.floor(old * factor) for old, factor in zip(sizes, factors)]
        scales = scales if recompute_scale_factor else factors
    x = ops.cast(input, ms.float32) if input.dtype == ms.float16 else input
    for axis, (count, scale) in enumerate(zip(_per_axis(size, len(sizes), "size"), scales), 2):
        old = input.shape[axis]
        parts = [
            ops.gather(x, positions(sources.clip(0, old - 1)), axis)
            * along(constant(weights, x), axis, x.ndim)
            for sources, weights in _taps(mode, old, count, scale, bool(align_corners))
        ]
        x = sum(parts[1:], parts[0])
    return ops.cast(x, input.dtype)
