"""Autocast: while a region is open, an operation runs in the dtype that its record asks for."""

import threading
from typing import Any, Dict, Iterator, Optional, Sequence

from .. import _backend as B
from . import dtypes
from .devices import device_of
from .modes import Mode, Proceed
from .promotion import cast

_LOWER, _FLOAT32, _WIDEST = "lower", "float32", "widest"
# What a record may say, and what that means on each kind of device.
POLICIES: Dict[Optional[str], Dict[str, str]] = {
    None: {},
    **{rule: {"cpu": rule, "cuda": rule} for rule in (_LOWER, _FLOAT32)},
    **{
        f"{rule} on {kind}": {kind: rule}
        for rule in (_LOWER, _FLOAT32, _WIDEST)
        for kind in ("cpu", "cuda")
    },
}


class _Regions(threading.local):
    def __init__(self) -> None:
        self.enabled: Dict[str, B.DType] = {}  # By kind of device. Replaced, never changed.
        self.dtypes = {"cpu": dtypes.bfloat16, "cuda": dtypes.float16}

    def switch(self, enabled: Dict[str, B.DType], chosen: Dict[str, B.DType]) -> None:
        self.enabled, self.dtypes = enabled, chosen
        _mode.hold_in_this_thread(bool(enabled))


regions = _Regions()


def _floats(value: Any) -> Iterator[B.Tensor]:
    """float64 is left alone."""
    if isinstance(value, B.TENSOR_TYPES):
        if dtypes.kind_of(value) == dtypes.FLOATING and B.dtype(value) is not dtypes.float64:
            yield value
    elif isinstance(value, (list, tuple, dict)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _floats(item)


def cast_floats(value: Any, kind: str, dtype: B.DType) -> Any:
    """`value`, with the floating-point tensors in it that are on this kind of device cast."""
    if type(value) in (list, tuple):
        return type(value)(cast_floats(item, kind, dtype) for item in value)
    if type(value) is dict:
        return {name: cast_floats(item, kind, dtype) for name, item in value.items()}
    eligible = next(_floats(value), None) is value and value is not None
    return cast(value, dtype) if eligible and device_of(value).type == kind else value


def widened_on_cpu(x: B.Tensor) -> B.Tensor:
    """For a function of which only some modes are on the CPU's float32 list."""
    return cast_floats(x, "cpu", dtypes.float32) if "cpu" in regions.enabled else x


def _dtype_for(rule: Optional[str], lower: B.DType, arguments: Any) -> Optional[B.DType]:
    if rule == _WIDEST:
        mixed = any(B.dtype(x) is dtypes.float32 for x in _floats(arguments))
        return dtypes.float32 if mixed else None
    return None if rule is None else lower if rule == _LOWER else dtypes.float32


def _autocast(operation: Any, args: Sequence[Any], kwargs: Dict[str, Any], proceed: Proceed) -> Any:
    for kind, lower in regions.enabled.items() if kwargs.get("out") is None else ():
        dtype = _dtype_for(operation.policy.get(kind), lower, (args, kwargs))
        if dtype is not None:
            args, kwargs = cast_floats((args, kwargs), kind, dtype)
    return proceed(args, kwargs)


_mode = Mode("autocast", _autocast)
