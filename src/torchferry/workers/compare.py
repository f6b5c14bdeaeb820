"""The comparer of arrays. Its callers say only how far apart two elements may be."""

from __future__ import annotations

from typing import Any

import numpy as np

from .wire import Array


def widened(values: np.ndarray) -> np.ndarray:
    return values.astype(np.result_type(values.dtype, np.float64))


def distances(expected: np.ndarray, actual: np.ndarray) -> np.ndarray:
    """For each element: zero where both hold NaN or the same infinity, and infinite where only one
    does. Unequal integers are at least 1 apart, however large they are.
    """
    equal = expected == actual
    if equal.all():
        return np.zeros(expected.shape)
    exact = expected.dtype.kind in "biu"
    expected, actual = widened(expected), widened(actual)
    with np.errstate(invalid="ignore", over="ignore"):
        apart = np.maximum(np.abs(expected - actual), float(exact))
    if np.isfinite(apart).all():
        return np.where(equal, 0.0, apart)
    equal = equal | (np.isnan(expected) & np.isnan(actual))
    return np.where(equal, 0.0, np.where(np.isnan(apart), np.inf, apart))


def difference(expected: Array, actual: Array, relative: Any = 0.0, absolute: Any = 0.0) -> str:
    """What is wrong with `actual`, as the end of a sentence, or an empty string.

    An element may be off by `absolute`, plus `relative` times its size. Integers must be equal.
    """
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return f"is {actual}, not {expected}"
    want, got = expected.values, actual.values
    apart = distances(want, got)
    if not apart.any():
        return ""
    allowed = 0.0
    if want.dtype.kind in "fc":
        allowed = absolute + relative * np.where(np.isfinite(want), np.abs(widened(want)), 0)
    differs = apart > allowed
    if not differs.any():
        return ""
    first = tuple(int(index) for index in np.argwhere(differs)[0]) if want.ndim else ()
    return (
        f"has {got[first]:.9g}, not {want[first]:.9g}, at {list(first)}"
        f" ({differs.sum()} of {want.size} differ)"
    )
