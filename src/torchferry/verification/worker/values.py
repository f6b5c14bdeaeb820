"""Turns whatever a model returns into named arrays."""

from __future__ import annotations

import functools
import numbers
from collections.abc import Mapping
from typing import Any, Iterator

import numpy as np

from ...workers.wire import Array
from .frameworks import Framework

MAX_DEPTH = 8
# How far `nudged` moves a value, in units of its dtype's precision. Two correct implementations
# differ by a few such units in every operation; the nudge is applied only once.
NUDGE = 16
PRECISION = {"float64": 2.0**-52, "float32": 2.0**-23, "float16": 2.0**-14, "bfloat16": 2.0**-11}


def leaves(framework: Framework, value: Any, path: str = "", depth: int = 0) -> Iterator[Any]:
    """(path, leaf) for each tensor, array, number, string and None inside `value`."""
    plain = (numbers.Number, str, np.ndarray, np.generic, type(None))
    if framework.is_tensor(value) or isinstance(value, plain):
        yield path, value
        return
    if depth == MAX_DEPTH or isinstance(value, framework.module_types) or callable(value):
        return
    if isinstance(value, Mapping):
        children = [(f"[{key!r}]", item) for key, item in value.items()]
    elif isinstance(value, (list, tuple)):
        children = [(f"[{index}]", item) for index, item in enumerate(value)]
    else:
        attributes = getattr(value, "__dict__", {}).items()
        children = [("." + key, item) for key, item in attributes if not key.startswith("_")]
    for step, child in children:
        yield from leaves(framework, child, path + step, depth + 1)


def as_array(framework: Framework, leaf: Any) -> Array:
    if framework.is_tensor(leaf):
        return framework.read(leaf)
    values = np.array(leaf)
    if values.dtype.kind in "biufc":
        return Array(values)
    return Array(np.frombuffer(repr(leaf).encode(), np.uint8), type(leaf).__name__, ())


@functools.lru_cache(maxsize=256)
def _row_weights(rows: int) -> np.ndarray:
    return np.random.RandomState(0).standard_normal(rows) / np.sqrt(rows)


def sketch(array: Array, size: int) -> Array:
    """At most `size` numbers that change when any of the array's values does."""
    values = array.values.reshape(-1)
    if values.size <= size:
        return array
    rows = -(-values.size // size)
    padded = np.zeros(rows * size, np.result_type(values.dtype, np.float64))
    padded[: values.size] = values
    padded[~(np.abs(padded) < 1e8)] = 0  # Infinities and mask values would drown the rest.
    return Array(_row_weights(rows) @ padded.reshape(rows, size), array.dtype, array.shape)


def nudged(array: Array, trial: int, index: int) -> Array:
    """The array, moved by about a rounding error. Trials 1 and 2, 3 and 4... move opposite ways.

    Whole numbers stay, since they may be masks or labels.
    """
    if not trial or array.dtype not in PRECISION:
        return array
    values = array.values
    noise = np.random.RandomState([(trial - 1) // 2, index]).uniform(-1, 1, values.shape)
    factor = 1 + (-1) ** trial * NUDGE * PRECISION[array.dtype] * noise
    moved = np.where(values == np.round(values), values, values * factor)
    return Array(moved.astype(values.dtype), array.dtype)
