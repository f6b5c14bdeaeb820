"""What a carried library is told when it asks what is installed or imported.

To such a library the runtime is PyTorch, and a library that was not carried is not there. The
converter sends its questions here; `sys.modules` and `importlib` stay as they are for all others.
"""

import builtins
import importlib
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, Dict, List, Optional

from .finder import RUNTIME, absent


def _is_torch(name: Any) -> bool:
    return isinstance(name, str) and name.partition(".")[0] == "torch"


def _is_absent(name: str) -> bool:
    return name.partition(".")[0].replace("-", "_") in absent


def _in_port(name: Any) -> Any:
    return RUNTIME + name[len("torch") :] if _is_torch(name) else name


def require(name: str) -> None:
    if _is_absent(name):
        root = name.partition(".")[0]
        raise ModuleNotFoundError(
            f"No module named {root!r} in this port. If it is needed, install it and convert again"
            f" with `--carry {root}`.",
            name=root,
        )


def find_spec(name: str, package: Optional[str] = None) -> Optional[ModuleSpec]:
    if "." in name:
        require(name)
    return None if _is_absent(name) else importlib.util.find_spec(_in_port(name), package)


def import_module(name: str, package: Optional[str] = None) -> ModuleType:
    require(name)
    return importlib.import_module(_in_port(name), package)


def import_name(name: str, *args: Any, **kwargs: Any) -> ModuleType:
    require(name)
    return builtins.__import__(_in_port(name), *args, **kwargs)


def distribution(distribution_name: str) -> Any:
    from importlib.metadata import Distribution, PackageNotFoundError

    class Torch(Distribution):
        def read_text(self, filename: str) -> Optional[str]:
            release = sys.modules[RUNTIME].__version__
            return f"Name: torch\nVersion: {release}\n" if filename == "METADATA" else None

        def locate_file(self, path: Any) -> Any:
            return path

    if _is_absent(distribution_name):
        raise PackageNotFoundError(distribution_name)
    return Torch() if distribution_name == "torch" else Distribution.from_name(distribution_name)


def metadata(distribution_name: str) -> Any:
    return distribution(distribution_name).metadata


def version(distribution_name: str) -> str:
    return distribution(distribution_name).version


def packages_distributions() -> Dict[str, List[str]]:
    from importlib.metadata import packages_distributions as installed

    found = {name: each for name, each in installed().items() if name not in absent}
    return {**found, "torch": ["torch"]}


class _Modules:
    """Stands for `sys.modules` where that is only read."""

    def __contains__(self, name: Any) -> bool:
        return _in_port(name) in sys.modules

    def __getitem__(self, name: Any) -> ModuleType:
        return sys.modules[_in_port(name)]

    def get(self, name: Any, default: Any = None) -> Any:
        return sys.modules.get(_in_port(name), default)


modules = _Modules()
