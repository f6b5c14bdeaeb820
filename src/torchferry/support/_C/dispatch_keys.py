"""The dispatch keys with which an operator's autocast kernel calls the operator again."""

import contextlib
import enum
from typing import Any, Iterator

from .._core.autocasting import regions


class DispatchKey(enum.Enum):
    AutocastCPU = "cpu"
    AutocastCUDA = "cuda"
    AutocastXPU = "xpu"
    AutocastMPS = "mps"


class DispatchKeySet:
    def __init__(self, *keys: DispatchKey) -> None:
        self._keys = frozenset(keys)

    def __or__(self, other: Any) -> "DispatchKeySet":
        return DispatchKeySet(*self._keys, *other._keys)

    def has(self, key: DispatchKey) -> bool:
        return key in self._keys


@contextlib.contextmanager
def _ExcludeDispatchKeyGuard(keys: DispatchKeySet) -> Iterator[None]:
    before = regions.enabled
    regions.enabled = {kind: to for kind, to in before.items() if not keys.has(DispatchKey(kind))}
    try:
        yield
    finally:
        regions.enabled = before
