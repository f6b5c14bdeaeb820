"""How far apart two arrays are, and how far apart they may be."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from torchferry.verification.result import Divergence, Kind
from torchferry.workers.compare import distances, widened
from torchferry.workers.wire import Array

# Relative to the largest value of the tensor. Integers must be equal.
TOLERANCES = {"float64": 1e-7, "float32": 1e-4, "float16": 1e-2, "bfloat16": 5e-2}
# Training carries each step's rounding into the next.
TRAINING_TOLERANCES = {"float64": 1e-6, "float32": 1e-3, "float16": 2e-2, "bfloat16": 1e-1}
PARTS = {"complex128": "float64", "complex64": "float32", "complex32": "float16"}
# Values from here up that are equal on both sides are masks, and say nothing of the scale.
MASK_VALUE = 1e4
# The port may be this many times as far from PyTorch as PyTorch is from its nudged self.
NOISE_FACTOR = 4


@dataclass(frozen=True)
class Gap:
    """A `distance` between two arrays of size `scale`, or a `fault` that has no size."""

    distance: float = 0.0
    scale: float = 1.0
    tolerance: float = 0.0
    noise: float = 0.0
    kind: Kind = "values"
    fault: str = ""

    @property
    def error(self) -> float:
        if self.fault:
            return math.inf
        return self.distance / self.scale if self.scale else self.distance

    @property
    def exceeded(self) -> bool:
        allowed = self.tolerance * self.scale + NOISE_FACTOR * self.noise
        return bool(self.fault) or self.distance > allowed

    @property
    def excused(self) -> bool:
        """Beyond the tolerance, but no further than rounding moves PyTorch's own result."""
        return not self.exceeded and self.distance > self.tolerance * self.scale

    def beside(self, control: "Gap") -> "Gap":
        """This gap, allowing for `control`: PyTorch's distance from its nudged self."""
        return replace(self, noise=max(self.noise, control.distance))

    def divergence(self, subject: str, tensor: str | None = None) -> Divergence:
        if self.fault:
            return Divergence(self.kind, f"{subject} {self.fault}", tensor=tensor)
        message = f"{subject} differs by {self.error:.2e} (tolerance {self.tolerance:g})"
        return Divergence(
            self.kind, message, tensor=tensor, error=self.error, tolerance=self.tolerance
        )


class Ruler:
    """Measures gaps. A result is no more exact than the coarsest dtype that went into it."""

    def __init__(self, table: dict[str, float], tolerance: float | None, target: str) -> None:
        self.table = table if tolerance is None else dict.fromkeys(table, tolerance)
        self.lacks_scalars = target == "fluid"
        self.floor = 0.0
        self.used: dict[str, float] = {}

    def computes_in(self, arrays: Iterable[Array]) -> None:
        self.floor = max([self.floor, *(self.tolerance(array) for array in arrays)])

    def tolerance(self, array: Array) -> float:
        if not array.inexact:
            return 0.0
        dtype = PARTS.get(array.dtype, array.dtype)
        tolerance = max(self.table.get(dtype, self.table["bfloat16"]), self.floor)
        self.used[dtype] = max(tolerance, self.used.get(dtype, 0))
        return tolerance

    def form(self, original: Array | None, port: Array | None) -> Gap:
        """Compares all but the values."""
        if original is None or port is None:
            fault = "is missing from the port" if port is None else "is only in the port"
            return Gap(kind="structure", fault=fault)
        scalars = self.lacks_scalars and (original.shape, port.shape) == ((), (1,))
        if original.shape != port.shape and not scalars:
            fault = f"has shape {list(port.shape)} where PyTorch has {list(original.shape)}"
            return Gap(kind="shape", fault=fault)
        if original.dtype != port.dtype:
            return Gap(kind="dtype", fault=f"is {port.dtype} where PyTorch has {original.dtype}")
        if original.values.size != port.values.size:
            return Gap(fault="is not the same text")
        return Gap()

    def gap(self, original: Array | None, port: Array | None, whole: bool = False) -> Gap:
        """By the element that is furthest off or, with `whole`, by the Euclidean norm."""
        if (form := self.form(original, port)).fault:
            return form
        assert original is not None and port is not None
        expected, actual = original.values.reshape(-1), port.values.reshape(-1)
        apart = distances(expected, actual)
        if not apart.any():
            return Gap(tolerance=self.tolerance(original))
        if np.isinf(apart).any():
            first = int(apart.argmax())
            return Gap(fault=f"holds {actual[first]:g} where PyTorch has {expected[first]:g}")
        sizes = np.abs(widened(expected))
        counted = np.isfinite(sizes) & ((apart > 0) | (sizes < MASK_VALUE))
        return Gap(size(apart, whole), size(sizes[counted], whole), self.tolerance(original))


def size(values: np.ndarray, whole: bool) -> float:
    return float(np.linalg.norm(values) if whole else np.abs(values).max(initial=0))


def worst(gaps: Iterable[Gap]) -> Gap:
    return max(gaps, key=lambda gap: (gap.exceeded, gap.error), default=Gap())


def names_in(original: dict[str, Array], port: dict[str, Array]) -> list[str]:
    return list({**original, **port})
