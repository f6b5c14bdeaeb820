"""`torch.ops.aten`."""

import importlib
from typing import Any

from .. import _backend as _B
from .._ops.creation import _finish
from .._tensor.conversions import to as _to
from ._registry import built_in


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


def _same_as_function(name: str, overloads: str) -> Any:
    """An operator whose overloads take the arguments of the function of `torch`."""
    root = importlib.import_module(__name__.rsplit(".", 2)[0])
    return built_in(f"aten::{name}", getattr(root, name), overloads)


_to_copy = built_in("aten::_to_copy", _to_copy)
_foreach_add_ = _same_as_function("_foreach_add_", "Scalar List ScalarList Tensor")
_foreach_div = _same_as_function("_foreach_div", "Scalar List ScalarList Tensor")
_foreach_maximum_ = _same_as_function("_foreach_maximum_", "Scalar List ScalarList")
