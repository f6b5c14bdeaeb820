"""`torch.ops.aten`."""

from typing import Any

from .. import _backend as _B
from .._ops.creation import _finish
from .._tensor.conversions import to as _to


def _to_copy(
    self: _B.Tensor,
    *,
    dtype: Any = None,
    layout: Any = None,
    device: Any = None,
    pin_memory: Any = None,
    non_blocking: bool = False,
    memory_format: Any = None,
) -> _B.Tensor:
    return _finish(
        _to(self, dtype=dtype, copy=True), device, False, layout, pin_memory, memory_format
    )


_to_copy.default = _to_copy  # type: ignore[attr-defined]
