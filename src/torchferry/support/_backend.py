"""The target's primitives. `_backend.pyi` lists them."""

import importlib
import os
import sys
from typing import Any

from ._build import TARGET as _TARGET


def _target_name() -> str:
    if _TARGET:
        return _TARGET
    folder = os.path.join(os.path.dirname(__file__), "_targets")
    present = sorted(name for name in os.listdir(folder) if name[0] not in "_.")
    # Inside torchferry itself every target is present, and the caller has imported one.
    for name in present:
        if name in sys.modules:
            return name
    raise ImportError(f"import one of {', '.join(present)} before this package")


# Before Python 3.10, `__package__` is not yet set in a module from a zip.
TARGET_PACKAGE = f"{__name__.rpartition('.')[0]}._targets.{_target_name()}"
_target = importlib.import_module(TARGET_PACKAGE)
globals().update({name: value for name, value in vars(_target).items() if name[0] != "_"})
Tensor = Device = DType = Shape = Scalar = Any
