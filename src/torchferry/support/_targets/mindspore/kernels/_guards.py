"""When a kernel is used. The decompositions take what is left, and word the errors."""

import functools
from typing import Any, Callable

import mindspore as ms

from ..arithmetic import may_have_nan
from ..coverage import any_dtype
from ..fallbacks.devices import current_device
from ..private import grad_enabled, static_shape
from ..tensors import _fills_its_memory, dtype, requires_grad

_SINGLE_OR_HALF = {id(ms.float32), id(ms.float16), id(ms.bfloat16)}


def in_float32(function: Callable[..., Any]) -> Callable[..., Any]:
    """Takes tensors of one dtype, single or half precision, that are not empty or 0-d."""
    widened = any_dtype("float32")(function)

    @functools.wraps(function)
    def run(*args: Any) -> Any:
        kind = dtype(args[0])
        if id(kind) not in _SINGLE_OR_HALF or not static_shape(args[0]):
            return NotImplemented
        for arg in args:
            if isinstance(arg, ms.Tensor) and (dtype(arg) is not kind or 0 in static_shape(arg)):
                return NotImplemented
        return function(*args) if kind is ms.float32 else widened(*args)

    return run


def without_nan(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a kernel that would drop a NaN."""

    @functools.wraps(function)
    def run(x: Any, *rest: Any) -> Any:
        return NotImplemented if may_have_nan(x) else function(x, *rest)

    return run


def is_writable(*tensors: Any) -> bool:
    """For kernels that update Parameters. That they write into a tensor is known of the CPU."""
    return current_device() == "CPU" and all(map(_fills_its_memory, tensors))


def is_differentiated(x: Any) -> bool:
    return grad_enabled() and requires_grad(x)
