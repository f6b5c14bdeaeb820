"""How libraries read the arguments of a `to` method of their own."""

from typing import Any, Tuple

from .._core import devices as _devices
from .._tensor.conversions import _destination


def _parse_to(
    *args: Any,
    device: Any = None,
    dtype: Any = None,
    non_blocking: bool = False,
    memory_format: Any = None,
) -> Tuple[Any, Any, bool, Any]:
    dtype, device = _destination(args, dtype, device)
    non_blocking = next((arg for arg in args if isinstance(arg, bool)), non_blocking)
    return None if device is None else _devices.device(device), dtype, non_blocking, memory_format
