"""Makes the changes to MindSpore that `native.py` lists."""

import os
import platform
from typing import Any, Callable

import mindspore as ms

from ..._base.callers import is_called_from
from ..._tensor import subclasses
from ..._tensor.patching import (
    COMMON_MAKERS,
    apply_patches,
    guarded,
    of_integers,
    served,
    steps_backwards,
)
from . import autograd, private, tensors
from .fallbacks.devices import current_device
from .handles import NATIVE_CALLERS
from .layer import ModuleBase
from .native import PATCHES, REWRITTEN

# Calls that PyTorch has no meaning for, and MindSpore has. A keyword that PyTorch lacks, such as
# `keep_dims=`, says the same for every method.
_SPELLINGS = {
    "transpose": lambda x, args, kwargs: len(args) + len(kwargs) != 2,
    "flatten": lambda x, args, kwargs: args and isinstance(args[0], str),
    "item": lambda x, args, kwargs: args,
    "mean": of_integers,
    "__getitem__": steps_backwards,
    "__setitem__": steps_backwards,
}


def _shape(name: str, native: Any) -> property:
    def read(self: Any) -> Any:
        return private.static_shape(self) if is_called_from(NATIVE_CALLERS) else tensors.shape(self)

    return property(read, native.fset)


def _format(self: Any, spec: str) -> str:
    return str(self) if tensors.ndim(self) else format(self.item(), spec)


def _reader(name: str, native: Callable[..., Any]) -> Callable[..., Any]:
    def read(self: Any, *args: Any, **kwargs: Any) -> Any:
        if tensors.is_traced(self):
            tensors.to_numpy(self)  # Refuses, where the value would be baked into the graph.
        return native(self, *args, **kwargs)

    return guarded(name, read)


def _watching(name: str, native: Callable[..., None]) -> Callable[..., None]:
    def __init__(self: Any, *args: Any, **kwargs: Any) -> None:
        native(self, *args, **kwargs)
        autograd.watch(self)

    return __init__


def _avoid_reference_convolutions() -> None:
    """Given AVX-512, MindSpore's oneDNN picks a convolution that is some 80 times slower."""
    if platform.machine().lower() in ("x86_64", "amd64") and "DNNL_MAX_CPU_ISA" not in os.environ:
        os.environ.setdefault("ONEDNN_MAX_CPU_ISA", "AVX2")


_MAKERS = {
    **COMMON_MAKERS,
    "method": lambda name, native: served(name, native, _SPELLINGS.get(name)),
    "reader": _reader,
    "shape": _shape,
    "format": lambda name, native: _format,
    "priority": lambda name, native: 1000,
    "train": lambda name, native: ms.nn.Cell.set_train,
    "watched": _watching,
}


def install() -> None:
    if current_device() == "CPU":
        _avoid_reference_convolutions()
        private.run_kernels_in_the_calling_thread()
    owners = {"Tensor": ms.Tensor, "Parameter": ms.Parameter, "nn.Cell": ms.nn.Cell}
    apply_patches(PATCHES, {**owners, "Type": ms.Type}, _MAKERS)
    subclasses.override(REWRITTEN)
    private.share_recording_flag(ModuleBase)
