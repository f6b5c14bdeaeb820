"""`torch.accelerator`."""

from typing import Optional

from ._core import devices as _devices
from .cuda.accelerator import current_device as current_device_index  # noqa: F401
from .cuda.accelerator import device_count, is_available, synchronize  # noqa: F401
from .cuda.accelerator import set_device as set_device_index  # noqa: F401


def current_accelerator(check_available: bool = False) -> Optional[_devices.device]:
    return _devices.device("cuda") if is_available() else None
