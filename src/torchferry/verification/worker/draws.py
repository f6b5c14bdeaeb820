"""The random numbers that both sides get in place of their frameworks' own."""

from __future__ import annotations

import collections
import os
from typing import Any, Sequence

import numpy as np

from ...workers.wire import Message
from .project import Project, frames

USER, INITIALISER, LOADER = range(3)
UNIFORM, NORMAL = range(2)
MAX_SNAPSHOTS = 4096


class SharedDraws:
    """A draw depends on how many like it came before: of its kind and size, and in its lane.

    So a draw that only one side makes, as in an initialiser with another algorithm, does not
    shift the batches and dropout masks that follow.
    """

    def __init__(self, project: Project) -> None:
        self.project = project
        self._seeds: dict[int, int] = {}
        self._seed = 0
        self._counts: collections.Counter[tuple[int, ...]] = collections.Counter()
        self._snapshots: collections.OrderedDict[int, Any] = collections.OrderedDict()
        self._made: dict[tuple[int, int], list[Any]] = {}
        self._unshared: dict[str, Any] = {}
        self.users_seeds: list[int] = []

    def seed(self, seed: int) -> None:
        """Seeds are numbered as they appear, so one taken from the clock is shared too."""
        self._seed = self._seeds.setdefault(seed, len(self._seeds))
        self._counts.clear()

    def restart(self, stream: int) -> None:
        self._seeds.clear()
        self._seed = 2**31 + stream
        self._counts.clear()
        self.take()

    def remember(self, native_state: Any) -> None:
        """Ties our position to a framework's saved state, as activation checkpointing needs."""
        self._snapshots[id(native_state)] = (native_state, self._seed, self._counts.copy())
        if len(self._snapshots) > MAX_SNAPSHOTS:
            self._snapshots.popitem(last=False)

    def recall(self, native_state: Any) -> None:
        if id(native_state) in self._snapshots:
            _, self._seed, counts = self._snapshots[id(native_state)]
            self._counts = counts.copy()

    def uniform(self, shape: Sequence[int]) -> np.ndarray:
        return np.asarray(self._stream(UNIFORM, shape).random_sample(tuple(shape)))

    def normal(self, shape: Sequence[int]) -> np.ndarray:
        return np.asarray(self._stream(NORMAL, shape).standard_normal(tuple(shape)))

    def cannot_share(self, name: str) -> None:
        if self.lane() != INITIALISER:
            self._unshared.setdefault(name, self.project.here())

    def take(self) -> Message:
        """The draws since the last call: [kind, size, count, first place], and the unshared."""
        made = [[*key, *details] for key, details in self._made.items()]
        report = {"draws": made, "unshared": self._unshared}
        self._made, self._unshared = {}, {}
        return report

    def _stream(self, kind: int, shape: Sequence[int]) -> np.random.RandomState:
        size, lane = int(np.prod(shape, dtype=np.int64)), self.lane()
        key = (lane, kind, size % 2**32)
        self._counts[key] += 1
        if lane == USER:
            self._made.setdefault((kind, size), [0, self.project.here()])[0] += 1
        # RandomState gives the same numbers in every version of NumPy.
        return np.random.RandomState([self._seed, *key, self._counts[key]])

    def lane(self) -> int:
        """Which part of the framework is drawing, on behalf of the user's innermost line."""
        for frame in frames():
            code = frame.f_code
            if self.project.path_of(code.co_filename) is not None:
                break
            path = code.co_filename.replace(os.sep, "/")
            building = code.co_name == "__init__" or code.co_name.endswith("reset_parameters")
            if path.endswith("/nn/init.py") or (building and "/nn/" in path):
                return INITIALISER
            if "/utils/data/" in path:
                return LOADER
        return USER
