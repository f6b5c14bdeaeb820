"""Everything that the support package changes in MindSpore itself.

Calls from MindSpore's own code always get its own methods. Elsewhere a missing name is added,
and a replaced one either agrees with MindSpore or leaves the call to it. `docs/mindspore.md` in
torchferry lists what differs on purpose.
"""

import os
import platform
import sys
from typing import Any, Callable

import mindspore as ms

from ..._core import dtypes
from ..._tensor import table
from ..._tensor.attributes import PROPERTIES
from ..._tensor.operators import OPERATORS
from . import arithmetic, autograd, launching, private, tensors
from .fallbacks.devices import current_device
from .layer import ModuleBase
from .native import TRACKED
from .private import dtype_of

_FAILURES = (TypeError, ValueError, RuntimeError, IndexError)
_float32 = ms.float32
_NATIVE_CALLERS = ("mindspore.", "torchferry.mindspore.", __package__ + ".fallbacks.")
_NOT_BINARY = ("neg", "pos", "abs", "invert", "iter", "len", "getitem", "setitem", "contains")
# Between float32 tensors, or with a number, there is nothing to promote.
_IN_FLOAT32 = {
    "add": arithmetic.add,
    "sub": arithmetic.subtract,
    "mul": arithmetic.multiply,
    "truediv": arithmetic.divide,
}


def _is_native_call() -> bool:
    return sys._getframe(2).f_globals.get("__name__", "").startswith(_NATIVE_CALLERS)


def _ours_first(ours: Callable[..., Any], native: Callable[..., Any]) -> Any:
    def method(self: Any, *args: Any, **kwargs: Any) -> Any:
        if _is_native_call():
            return native(self, *args, **kwargs)
        try:
            return ours(self, *args, **kwargs)
        except _FAILURES as error:
            if launching.tracer is not None:
                raise
            try:
                return native(self, *args, **kwargs)
            except _FAILURES:
                raise error from None

    return method


def _ours_only(ours: Callable[..., Any], native: Any) -> Any:
    """For what MindSpore would go on to do wrongly where PyTorch raises."""
    return lambda self, *args: (native if _is_native_call() else ours)(self, *args)


def _operator(name: str, native: Any) -> Callable[..., Any]:
    ours = OPERATORS[name]
    reflected = name.strip("_") not in _IN_FLOAT32
    primitive = _IN_FLOAT32.get(name.strip("_")[reflected:])

    def apply(self: Any, other: Any) -> Any:
        if native is not None and _is_native_call():
            return native(self, other)
        if primitive is not None and dtype_of(self) is _float32:
            operand = tensors.full((), other, _float32) if type(other) in (float, int) else other
            if isinstance(operand, ms.Tensor) and dtype_of(operand) is _float32:
                return primitive(operand, self) if reflected else primitive(self, operand)
        result = ours(self, other)
        if result is not NotImplemented or native is None:
            return result
        try:
            return native(self, other)
        except TypeError:
            return NotImplemented  # Python has more to try, as for `[0] * count`.

    return apply


def _attribute(ours: property, native: Any) -> property:
    def read(self: Any) -> Any:
        return (native if _is_native_call() else ours).__get__(self)

    return property(read, native.__set__)


def _shape(self: Any) -> Any:
    return private.static_shape(self) if _is_native_call() else tensors.shape(self)


def _format(self: Any, spec: str) -> str:
    return str(self) if tensors.ndim(self) else format(tensors.to_numpy(self).item(), spec)


def _host_reader(native: Callable[..., Any]) -> Callable[..., Any]:
    def read(self: Any, *args: Any, **kwargs: Any) -> Any:
        if tensors.is_traced(self):
            tensors.to_numpy(self)  # Refuses, where the value would be baked into the graph.
        return native(self, *args, **kwargs)

    return read


def _deep_copy(self: Any, memo: Any) -> Any:
    copy = tensors.clone(tensors.detach(self))
    if tensors.requires_grad(self):
        autograd.set_requires_grad(copy, True)
    return copy


def _patch_tensor_class(cls: Any) -> None:
    for name in TRACKED:
        setattr(cls, name, _ours_first(table.deferred(name), getattr(cls, name)))
    for name, ours in OPERATORS.items():
        native = getattr(cls, name, None)
        if name.strip("_") in _NOT_BINARY:
            setattr(cls, name, _ours_only(ours, native))
        else:
            setattr(cls, name, ours if name == "__reversed__" else _operator(name, native))
    for name in ("T", "mT", "data"):
        setattr(cls, name, _attribute(PROPERTIES[name], getattr(cls, name)))
    for name in ("__bool__", "__int__", "__float__", "__index__", "__array__"):
        setattr(cls, name, _host_reader(getattr(cls, name)))
    cls.shape = property(_shape, cls.shape.fset)
    cls.__array_priority__ = 1000  # So that `array * tensor` is a tensor.
    cls.__format__ = _format
    cls.__deepcopy__ = _ours_only(_deep_copy, cls.__deepcopy__)
    table.add_missing(cls)


def _patch_dtype_class() -> None:
    for name, read in dtypes.ATTRIBUTES.items():
        if not hasattr(ms.float32, name):
            setattr(ms.Type, name, property(read))


def _avoid_reference_convolutions() -> None:
    """Given AVX-512, MindSpore's oneDNN picks a convolution that is some 80 times slower."""
    if platform.machine().lower() in ("x86_64", "amd64") and "DNNL_MAX_CPU_ISA" not in os.environ:
        os.environ.setdefault("ONEDNN_MAX_CPU_ISA", "AVX2")


def install() -> None:
    if current_device() == "CPU":
        _avoid_reference_convolutions()
        private.run_kernels_in_the_calling_thread()
    _patch_tensor_class(ms.Tensor)
    _patch_dtype_class()
    ms.nn.Cell.train = ms.nn.Cell.set_train  # For a native cell inside a converted module.
    private.share_recording_flag(ModuleBase)
    private.on_new_parameter(autograd.watch)
