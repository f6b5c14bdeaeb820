"""What libraries ask of PyTorch itself."""

import importlib
from typing import Any

from .. import _backend as B
from .._core import devices
from .._core.arguments import is_tensor
from .._tensor import conversions

_ROOT = __name__.rsplit(".", 2)[0]
_MODULES = {"cpu": ".cpu", "cuda": ".cuda", "xpu": ".xpu", "mps": ".mps"}


def get_device_module(device: Any = None) -> Any:
    default = "cuda" if B.accelerator_count() else "cpu"
    kind = default if device is None else devices.device(device).type
    if kind not in _MODULES:
        raise RuntimeError(f"Device '{kind}' does not have a corresponding module")
    return importlib.import_module(_MODULES[kind], _ROOT)


def typename(obj: Any) -> str:
    if is_tensor(obj):
        return conversions.type(obj)
    named = obj if hasattr(obj, "__name__") else type(obj)
    module = getattr(obj, "__module__", None)
    name = getattr(named, "__qualname__", named.__name__)
    return name if module in (None, "builtins") else f"{module}.{name}"
