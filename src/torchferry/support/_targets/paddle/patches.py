"""Everything that the support package changes in Paddle itself.

Native code keeps its results: a missing name is added, a native method runs first, and the
replaced ones either agree with Paddle or leave the call to it. One thing differs on purpose: a
write through a view reaches the gradient, where Paddle's own is wrong.
"""

import os
import sys
import types
from typing import Any, Callable

import paddle

from ..._core import dtypes
from ..._tensor import table
from ..._tensor.attributes import PROPERTIES
from ..._tensor.operators import OPERATORS
from .native import EXTENDED, TRACKED

_Value = paddle.pir.Value
_FAILURES = (TypeError, ValueError, RuntimeError, IndexError, AssertionError, NotImplementedError)
_float32 = paddle.float32
_NUMBERS = (float, int)
# Paddle's own operator is exact for these, between float32 tensors or with a number.
_EXACT_IN_FLOAT32 = ("add", "radd", "sub", "rsub", "mul", "rmul", "truediv", "rtruediv")


def _first_of(first: Callable[..., Any], second: Callable[..., Any], blame: int) -> Any:
    """Try one, then the other. If both fail, raise the error of the one numbered `blame`."""

    def method(self: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            return first(self, *args, **kwargs)
        except _FAILURES as first_error:
            try:
                return second(self, *args, **kwargs)
            except _FAILURES as second_error:
                raise (first_error, second_error)[blame] from None

    return method


def _is_paddles_call(depth: int = 2) -> bool:
    return sys._getframe(depth).f_globals.get("__name__", "").startswith("paddle.")


def _ours_unless_paddle_calls(ours: Callable[..., Any], native: Callable[..., Any]) -> Any:
    either = _first_of(ours, native, 0)

    def method(self: Any, *args: Any, **kwargs: Any) -> Any:
        return (native if _is_paddles_call() else either)(self, *args, **kwargs)

    return method


def _operator(name: str, native: Callable[..., Any]) -> Callable[..., Any]:
    ours = OPERATORS[name]
    has_fast_path = name.strip("_") in _EXACT_IN_FLOAT32

    def apply(self: Any, other: Any) -> Any:
        if has_fast_path and self.dtype is _float32:
            if type(other) in _NUMBERS:
                return native(self, other)
            if isinstance(other, paddle.Tensor) and other.dtype is _float32:
                return native(self, other)
        result = NotImplemented if _is_paddles_call() else ours(self, other)
        return native(self, other) if result is NotImplemented else result

    return apply


def _patch_tensor_class(cls: type) -> None:
    for name in EXTENDED:
        if hasattr(cls, name):
            setattr(cls, name, _first_of(getattr(cls, name), table.deferred(name), 1))
    for name in TRACKED:
        if hasattr(cls, name):
            ours = table.method_named(name)
            setattr(cls, name, _ours_unless_paddle_calls(ours, getattr(cls, name)))
    for name, ours in OPERATORS.items():
        native = getattr(cls, name, None)
        if native is None:
            if name != "__iter__":  # Paddle's tools take whatever iterates for a container.
                setattr(cls, name, ours)
        elif name in ("__getitem__", "__setitem__"):
            setattr(cls, name, _ours_unless_paddle_calls(ours, native))
        elif name in ("__neg__", "__pos__", "__abs__", "__invert__"):
            setattr(cls, name, _first_of(native, ours, 1))
        elif name != "__len__":
            setattr(cls, name, _operator(name, native))
    for name in ("T", "mT", "data", "grad"):
        native = getattr(cls, name, None)
        if native is not None:
            setattr(cls, name, property(PROPERTIES[name].fget, native.__set__))
    table.add_missing(cls)


def _extend_backward() -> None:
    """Chosen by the arguments, since a failed backward pass cannot be tried again."""
    native, ours = paddle.Tensor.backward, table.deferred("backward")

    def backward(self: Any, *args: Any, **kwargs: Any) -> None:
        is_paddles = not kwargs.keys() & {"gradient", "create_graph", "inputs"} and len(args) < 3
        if kwargs.get("retain_graph", False) is None or (args and not _is_paddles_call()):
            is_paddles = "dump_backward_graph_path" in kwargs
        (native if is_paddles else ours)(self, *args, **kwargs)

    paddle.Tensor.backward = backward


def _patch_dtype_class() -> None:
    for name, read in dtypes.ATTRIBUTES.items():
        if not hasattr(paddle.dtype, name):
            setattr(paddle.dtype, name, property(read))


def _keep_out_of_translation() -> None:
    """`paddle.jit` rewrites the source of what it calls. Support code traces as it is."""
    package = types.ModuleType("support")
    folder = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
    package.__file__ = os.path.join(folder, "__init__.py")
    paddle.jit.ignore_module([package])


def install() -> None:
    _patch_tensor_class(paddle.Tensor)
    _patch_tensor_class(_Value)
    _extend_backward()
    _patch_dtype_class()
    _keep_out_of_translation()
