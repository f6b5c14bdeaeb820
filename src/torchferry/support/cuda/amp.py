"""`torch.cuda.amp`, the older spelling of `torch.amp`."""

import functools
from typing import Any

from .. import amp as _amp
from .._core import dtypes as _dtypes


class autocast(_amp.autocast):
    def __init__(
        self, enabled: bool = True, dtype: Any = _dtypes.float16, cache_enabled: bool = True
    ) -> None:
        super().__init__("cuda", dtype, enabled, cache_enabled)


class GradScaler(_amp.GradScaler):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__("cuda", *args, **kwargs)


custom_fwd = functools.partial(_amp.custom_fwd, device_type="cuda")
custom_bwd = functools.partial(_amp.custom_bwd, device_type="cuda")
