"""Judges small values on their own scale, where larger ones in the tensor would hide a fault.

A value may also be small because large terms cancel in it, and is then mostly rounding. A control
run tells the two apart.
"""

import functools
from dataclasses import dataclass, replace

import numpy as np

# On its own scale, an element gets this many times the tensor's tolerance.
LENIENCE = 10
# In units of rounding at 1, or at the size of the element's row. The tails of functions such as
# GELU are a difference of numbers near 1, which no control run shows.
FLOOR_UNITS = 8
# One element's distance in a control run may be small by chance, so this is above the usual factor.
NOISE_FACTOR = 16
# A row of a gradient is small if it is below this share of the largest value.
SMALL_SHARE = 0.01
MIN_SLICE = 4


@dataclass(frozen=True)
class Suspects:
    """Elements by their flat `index`, with their distances and their own scales."""

    expected: np.ndarray
    actual: np.ndarray
    index: np.ndarray
    apart: np.ndarray
    scale: np.ndarray

    @property
    def error(self) -> float:
        return float((self.apart / np.maximum(self.scale, self.apart)).max())

    def above(self, floor: float) -> "Suspects | None":
        return self._where(self.apart > floor)

    def unexplained_by(self, noise: np.ndarray) -> "Suspects | None":
        """`noise` holds each element's distance in a control run."""
        return self._where(self.apart > NOISE_FACTOR * _slice_scale(noise).reshape(-1)[self.index])

    def __str__(self) -> str:
        furthest = self.index[(self.apart / np.maximum(self.scale, self.apart)).argmax()]
        at = np.unravel_index(furthest, self.expected.shape)
        place = list(map(int, at))
        return f"{self.actual[at]:.6g} at {place}, where PyTorch has {self.expected[at]:.6g}"

    def _where(self, kept: np.ndarray) -> "Suspects | None":
        if not kept.any():
            return None
        return replace(self, index=self.index[kept], apart=self.apart[kept], scale=self.scale[kept])


def _slice_scale(sizes: np.ndarray, least: int = 1) -> np.ndarray:
    """For each element, the largest size in its row, column or channel, whichever is smallest."""
    axes = range(sizes.ndim)
    largest = [
        sizes.max(tuple(other for other in axes if other != axis), keepdims=True)
        for axis in axes
        if sizes.size // sizes.shape[axis] >= least
    ]
    return np.broadcast_to(functools.reduce(np.minimum, largest, sizes.max()), sizes.shape)


def _suspects(
    expected: np.ndarray, actual: np.ndarray, apart: np.ndarray, own: np.ndarray, far: np.ndarray
) -> Suspects | None:
    index = np.flatnonzero(far)
    if not index.size:
        return None
    return Suspects(expected, actual, index, apart.reshape(-1)[index], own.reshape(-1)[index])


def by_element(
    expected: np.ndarray,
    actual: np.ndarray,
    apart: np.ndarray,
    sizes: np.ndarray,
    tolerance: float,
    unit: float,
) -> Suspects | None:
    least = FLOOR_UNITS * unit * min(float(sizes.max()), 1.0)
    if apart.max() <= least:
        return None
    floor = np.maximum(FLOOR_UNITS * unit * _slice_scale(sizes), least)
    return _suspects(expected, actual, apart, sizes, apart > LENIENCE * tolerance * sizes + floor)


def by_slice(
    expected: np.ndarray,
    actual: np.ndarray,
    apart: np.ndarray,
    sizes: np.ndarray,
    tolerance: float,
    unit: float,
) -> Suspects | None:
    """For gradients, in which a ReLU that rounding tips over moves single elements a long way."""
    largest = float(sizes.max())
    floor = FLOOR_UNITS * unit * min(largest, 1.0)
    if apart.max() <= floor:
        return None
    own = _slice_scale(sizes, MIN_SLICE)
    far = (own < SMALL_SHARE * largest) & (apart > LENIENCE * tolerance * own + floor)
    return _suspects(expected, actual, apart, own, far)
