"""Process-wide settings."""

import os
import warnings
from typing import Any, Callable, Optional

from .. import _backend as B
from .._core import devices

_threads = {"intra": int(os.environ.get("OMP_NUM_THREADS") or os.cpu_count() or 1), "inter": 1}
_switches = {"deterministic": False, "warn_only": False, "matmul_precision": "highest"}


def set_num_threads(num: int) -> None:
    if num < 1:
        raise RuntimeError("set_num_threads expects a positive integer")
    _threads["intra"] = num
    B.set_thread_count(num)


def get_num_threads() -> int:
    return _threads["intra"]


def set_num_interop_threads(num: int) -> None:
    """Remembered only: the targets run one operation at a time."""
    if num < 1:
        raise RuntimeError("set_num_interop_threads expects a positive integer")
    _threads["inter"] = num


def get_num_interop_threads() -> int:
    return _threads["inter"]


def use_deterministic_algorithms(mode: bool, *, warn_only: bool = False) -> None:
    _switches.update(deterministic=mode, warn_only=warn_only)
    if mode and B.accelerator_count():
        warnings.warn(f"set {B.NAME}'s own switch for deterministic kernels", stacklevel=2)


def are_deterministic_algorithms_enabled() -> Any:
    return _switches["deterministic"]


def is_deterministic_algorithms_warn_only_enabled() -> Any:
    return _switches["warn_only"]


def get_deterministic_debug_mode() -> int:
    return 0 if not _switches["deterministic"] else 1 if _switches["warn_only"] else 2


def set_float32_matmul_precision(precision: str) -> None:
    """Remembered only: it permits a faster kernel, and the target chooses its own."""
    _switches["matmul_precision"] = precision


def get_float32_matmul_precision() -> Any:
    return _switches["matmul_precision"]


def set_printoptions(precision: Optional[int] = None, *options: Any, **named: Any) -> None:
    warnings.warn(f"tensors print in {B.NAME}'s format; use its print options", stacklevel=2)


def get_default_device() -> devices.device:
    return devices.default_device()


def set_default_device(device: Any) -> None:
    devices.choose_default(None if device is None else devices.device(device))


def compile(model: Optional[Callable[..., Any]] = None, **options: Any) -> Any:
    """Runs eagerly: compiling, with any options, changes speed and no result."""
    return (lambda function: function) if model is None else model


def _assert(condition: Any, message: str) -> None:
    assert condition, message
