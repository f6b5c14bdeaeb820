"""Reading a device argument."""

from typing import Any

from .._core import devices as _devices
from .accelerator import current_device as _current_device


def _get_device_index(device: Any, optional: bool = False, allow_cpu: bool = False) -> int:
    if isinstance(device, int):
        return device
    wanted = _devices.device("cuda" if device is None else device)
    if wanted.type == "cpu" and allow_cpu:
        return -1
    if wanted.type == "cpu" or (wanted.index is None and not optional):
        raise ValueError(f"Expected an accelerator with an index, but got: {device}")
    return _current_device() if wanted.index is None else wanted.index
