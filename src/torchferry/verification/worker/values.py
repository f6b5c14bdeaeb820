"""Opens whatever a model returns or keeps, and turns it into named arrays and plain values."""

from __future__ import annotations

import argparse
import collections
import datetime
import enum
import functools
import inspect
import itertools
import numbers
import os
import types
from collections.abc import Mapping
from typing import Any, Iterator

import numpy as np

from ...workers.wire import Array, Message
from .frameworks import Framework

MAX_DEPTH = 32
# A longer list of numbers travels as one array.
LONG_LIST = 16
# An iterator may have no end.
MAX_ITEMS = 10_000
# How far `nudged` moves a value, in units of its dtype's precision. Two correct implementations
# differ by a few such units in every operation; the nudge is applied only once.
NUDGE = 16
PRECISION = {"float64": 2.0**-52, "float32": 2.0**-23, "float16": 2.0**-14, "bfloat16": 2.0**-11}
SPELLED_OUT = (enum.Enum, bytes, range, slice, np.dtype, type(...))
MOMENTS = (datetime.date, datetime.timedelta)


class Unopened:
    """A leaf whose content cannot be compared."""

    def __init__(self, value: Any) -> None:
        self.kind = type(value).__name__


class Opener:
    """With `everything`, opens any object and drains iterators, as befits a result.

    Without it, opens only containers and the project's own classes, and changes nothing: a
    module's attribute may lead to a logger or a data loader, and from there to the whole process.
    """

    def __init__(self, framework: Framework, everything: bool) -> None:
        self.framework, self.everything = framework, everything
        self.closed: set[int] = set()  # The ids of modules whose weights are compared elsewhere.

    def leaves(self, value: Any, path: str = "", above: tuple[int, ...] = ()) -> Iterator[Any]:
        """(path, leaf) for each tensor, NumPy array, plain value and `Unopened` inside `value`."""
        if value is None or type(value) in (bool, int, float) or self.framework.is_tensor(value):
            yield path, value
            return
        if id(value) in above or id(value) in self.closed:
            return
        leaf = self._as_leaf(value)
        children = self._children(value) if leaf is None and len(above) < MAX_DEPTH else None
        if children is None:
            yield path, Unopened(value) if leaf is None else leaf
            return
        for step, child in children:
            yield from self.leaves(child, path + step, (*above, id(value)))

    def _as_leaf(self, value: Any) -> Any:
        name = self.framework.common_name(value)
        if name is not None:
            return name
        if isinstance(value, SPELLED_OUT):
            return repr(value)
        if isinstance(value, (str, os.PathLike, *MOMENTS)):
            return self.framework.neutral(str(value))
        if isinstance(value, (np.ndarray, np.generic)) and value.dtype.kind in "biufc":
            return value if isinstance(value, np.ndarray) else value.item()
        if isinstance(value, numbers.Number):
            return value if isinstance(value, complex) else float(value)  # type: ignore[arg-type]
        if isinstance(value, (list, tuple)) and len(value) > LONG_LIST:
            kinds = set(map(type, value))
            packed = np.array(value) if kinds <= {bool, int, float} else None
            return packed if packed is not None and packed.dtype.kind != "O" else None
        return None

    def _children(self, value: Any) -> list[tuple[str, Any]] | None:
        """None if it cannot be opened."""
        framework = self.framework
        if isinstance(value, framework.module_types):
            return [("." + name, tensor) for name, tensor in framework.state(value).items()]
        if isinstance(value, type) or inspect.isroutine(value) or inspect.ismodule(value):
            return None
        own = framework.project.defines(type(value))
        items = self._items(value)
        if items is not None:
            return items + (self._attributes(value) if own else [])
        if own or self.everything or isinstance(value, (types.SimpleNamespace, argparse.Namespace)):
            return self._attributes(value) or ([] if own else None)
        return None

    def _items(self, value: Any) -> list[tuple[str, Any]] | None:
        if isinstance(value, Mapping if self.everything else dict):
            return [(f"[{self._key(key)}]", item) for key, item in list(value.items())]
        if isinstance(value, (set, frozenset)):
            value = sorted(value, key=repr) if set(map(type, value)) <= {int, str} else None
        elif self.everything and isinstance(value, (types.GeneratorType, map, zip, filter)):
            value = list(itertools.islice(value, MAX_ITEMS))
        elif isinstance(value, np.ndarray) or (self.everything and hasattr(value, "__array__")):
            array = np.asarray(value)
            return [("", array if array.dtype.kind in "biufc" else array.tolist())]
        if isinstance(value, (list, tuple, collections.deque)):
            return [(f"[{index}]", item) for index, item in enumerate(value)]
        return None

    def _key(self, key: Any) -> str:
        plain = isinstance(key, (str, numbers.Number, tuple, enum.Enum, type(None)))
        # Any other key's text may hold an address.
        return (
            self.framework.neutral(repr(key)) if plain else self.framework.common_name(key) or "?"
        )

    def _attributes(self, value: Any) -> list[tuple[str, Any]]:
        found = dict(getattr(value, "__dict__", {}))
        for owner in type(value).__mro__:
            for name, slot in vars(owner).items():
                is_slot = "__slots__" in vars(owner) and inspect.ismemberdescriptor(slot)
                if is_slot and hasattr(value, name):
                    found[name] = getattr(value, name)
        if self.framework.defines(type(value)):
            # What a distribution caches is the framework's own affair.
            found = {name: item for name, item in found.items() if not name.startswith("_")}
        return [("." + name, item) for name, item in found.items() if not name.startswith("__")]


def for_wire(framework: Framework, leaves: Any, sketch_size: int = 0) -> Message:
    """Arrays and JSON's values by path. An unopened leaf is {"unopened": the name of its class}."""
    values: Message = {}
    for path, leaf in leaves:
        if isinstance(leaf, np.ndarray):
            leaf = Array(np.array(leaf), computed_in=framework.exported_in())
        elif framework.is_tensor(leaf):
            leaf = framework.read(leaf) if framework.is_readable(leaf) else Unopened(leaf)
        if isinstance(leaf, Unopened):
            leaf = {"unopened": leaf.kind}
        values[path] = sketch(leaf, sketch_size) if sketch_size and type(leaf) is Array else leaf
    return values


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
    summary = _row_weights(rows) @ padded.reshape(rows, size)
    return Array(summary, array.dtype, array.shape, array.computed_in)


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
