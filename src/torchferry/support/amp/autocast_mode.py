"""`autocast`. `_core/autocasting.py` has the lists of operations."""

import functools
import warnings
from typing import Any, Callable, List, Optional

from .. import _backend as B
from .._core import devices, dtypes
from .._core.autocasting import cast_floats, regions


def _kind(device_type: str) -> str:
    if not isinstance(device_type, str):
        raise ValueError(f"Expected `device_type` of type `str`, got: `{type(device_type)}`")
    return "cpu" if devices.device(device_type).type == "cpu" else "cuda"


def _lacks_device(kind: str, what: str) -> bool:
    lacking = kind != "cpu" and not B.accelerator_count()
    if lacking:
        warnings.warn(f"{B.NAME} has no accelerator here. Disabling {what}.", stacklevel=3)
    return lacking


def is_autocast_available(device_type: str) -> bool:
    return devices.device(device_type).type != "meta"


def is_autocast_enabled(device_type: str = "cuda") -> bool:
    return _kind(device_type) in regions.enabled


def is_autocast_cpu_enabled() -> bool:
    return is_autocast_enabled("cpu")


def get_autocast_dtype(device_type: str) -> B.DType:
    return regions.dtypes[_kind(device_type)]


def get_autocast_gpu_dtype() -> B.DType:
    return get_autocast_dtype("cuda")


def get_autocast_cpu_dtype() -> B.DType:
    return get_autocast_dtype("cpu")


class autocast:
    """`cache_enabled` changes speed only: weights are cast at each use."""

    def __init__(
        self,
        device_type: str,
        dtype: Optional[B.DType] = None,
        enabled: bool = True,
        cache_enabled: Optional[bool] = None,
    ) -> None:
        self.device = _kind(device_type)
        self.fast_dtype = regions.dtypes[self.device] if dtype is None else dtype
        self._enabled = enabled and not _lacks_device(self.device, "autocast")
        self._outer: List[Any] = []
        if self._enabled:
            self.fast_dtype = dtypes.checked(self.fast_dtype)
            if self.device == "cpu" and dtypes.traits(self.fast_dtype).bits != 16:
                warnings.warn("CPU autocast takes bfloat16 or float16. Disabling.", stacklevel=2)
                self._enabled = False

    def __enter__(self) -> "autocast":
        self._outer.append((regions.enabled, regions.dtypes))
        enabled = {kind: dtype for kind, dtype in regions.enabled.items() if kind != self.device}
        if self._enabled:
            enabled[self.device] = self.fast_dtype
        regions.switch(enabled, {**regions.dtypes, self.device: self.fast_dtype})
        return self

    def __exit__(self, *_: Any) -> None:
        regions.switch(*self._outer.pop())

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def run(*args: Any, **kwargs: Any) -> Any:
            with autocast(self.device, self.fast_dtype, self._enabled):
                return function(*args, **kwargs)

        return run


def custom_fwd(fwd: Any = None, *, device_type: str, cast_inputs: Optional[B.DType] = None) -> Any:
    if fwd is None:
        return functools.partial(custom_fwd, device_type=device_type, cast_inputs=cast_inputs)
    kind = _kind(device_type)

    @functools.wraps(fwd)
    def forward(context: Any, *args: Any, **kwargs: Any) -> Any:
        enabled = kind in regions.enabled
        context._autocast = (regions.dtypes[kind], enabled and cast_inputs is None)
        if enabled and cast_inputs is not None:
            args, kwargs = cast_floats((args, kwargs), kind, dtypes.checked(cast_inputs))
        with autocast(kind, *context._autocast):
            return fwd(context, *args, **kwargs)

    return forward


def custom_bwd(bwd: Any = None, *, device_type: str) -> Any:
    if bwd is None:
        return functools.partial(custom_bwd, device_type=device_type)

    @functools.wraps(bwd)
    def backward(context: Any, *args: Any, **kwargs: Any) -> Any:
        with autocast(device_type, *context._autocast):
            return bwd(context, *args, **kwargs)

    return backward
