"""`torch.ops`: the namespaces in this package, and those that `torch.library` has defined."""

import importlib as _importlib
import importlib.util as _importing
from typing import Any as _Any


class _OpNamespace:
    def __init__(self, name: str) -> None:
        self.name = name

    def __getattr__(self, name: str) -> _Any:
        from ._registry import packet_named

        found = None if name.startswith("__") else packet_named(f"{self.name}::{name}")
        if found is None:
            raise AttributeError(f"'_OpNamespace' '{self.name}' object has no attribute '{name}'")
        return found


def __getattr__(name: str) -> _Any:
    if name.startswith("__"):
        raise AttributeError(name)
    if _importing.find_spec(f"{__name__}.{name}"):
        return _importlib.import_module(f"{__name__}.{name}")
    return _OpNamespace(name)
