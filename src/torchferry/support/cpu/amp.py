"""`torch.cpu.amp`, the older spelling of `torch.amp`."""

from typing import Any

from .. import amp as _amp
from .._core import dtypes as _dtypes


class autocast(_amp.autocast):
    def __init__(
        self, enabled: bool = True, dtype: Any = _dtypes.bfloat16, cache_enabled: bool = True
    ) -> None:
        super().__init__("cpu", dtype, enabled, cache_enabled)


class GradScaler(_amp.GradScaler):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__("cpu", *args, **kwargs)
