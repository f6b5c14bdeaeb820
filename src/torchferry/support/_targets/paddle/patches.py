"""Everything that the support package changes in Paddle itself.

Native code keeps its results: a missing name is added, a native method runs first, and the
replaced ones either agree with Paddle or leave the call to it. Three differ on purpose, where
Paddle's answer is wrong: a write through a view reaches the gradient, `tolist` gives numbers, and
narrow integers and long float32 runs are added up in a wider dtype.
"""

import contextlib
import os
import types
import weakref
from typing import Any, Callable, Dict

import paddle

from ..._core import dtypes
from ..._core.autocasting import regions
from ..._core.errors import UnsupportedError
from ..._ops.reductions import _LONG_SUM
from ..._tensor import table
from ..._tensor.attributes import PROPERTIES
from ..._tensor.operators import OPERATORS, apply_ufunc
from .arithmetic import broadcasts_batches
from .layer import _is_paddles_call
from .native import EXTENDED, TRACKED
from .passes import backward_pass
from .tensors import _NOT_IN_NUMPY, DTYPES

_Value = paddle.pir.Value
_FAILURES = (TypeError, ValueError, RuntimeError, IndexError, AssertionError, NotImplementedError)
_float32 = paddle.float32
_NUMBERS = (float, int)
# Paddle's own operator is exact for these, between float32 tensors or with a number.
_EXACT_IN_FLOAT32 = ("add", "radd", "sub", "rsub", "mul", "rmul", "truediv", "rtruediv")


def _extended(native: Callable[..., Any], ours: Callable[..., Any]) -> Any:
    def method(self: Any, *args: Any, **kwargs: Any) -> Any:
        if regions.enabled and not _is_paddles_call():
            return ours(self, *args, **kwargs)
        try:
            return native(self, *args, **kwargs)
        except _FAILURES:
            pass  # Outside the handler, so that an error of ours does not carry Paddle's.
        return ours(self, *args, **kwargs)

    return method


def _ours_unless_paddle_calls(ours: Callable[..., Any], native: Callable[..., Any]) -> Any:
    def method(self: Any, *args: Any, **kwargs: Any) -> Any:
        if _is_paddles_call():
            return native(self, *args, **kwargs)
        try:
            return ours(self, *args, **kwargs)
        except UnsupportedError:
            raise
        except (TypeError, ValueError, RuntimeError) as error:
            # It may be one of Paddle's own spellings, such as `transpose([1, 0])`.
            try:
                return native(self, *args, **kwargs)
            except _FAILURES:
                raise error from None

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


def _widening(name: str, native: Callable[..., Any]) -> Any:
    """Paddle adds up in the tensor's own dtype: narrow integers overflow, and float32 drifts."""
    ours, narrow = table.deferred(name), {id(paddle.uint8), id(paddle.int8), id(paddle.int16)}

    def add_up(self: Any, *args: Any, **kwargs: Any) -> Any:
        is_long = (
            self.dtype is _float32 and not isinstance(self, _Value) and self._numel() >= _LONG_SUM
        )
        if (is_long or id(self.dtype) in narrow) and not _is_paddles_call():
            with contextlib.suppress(TypeError):  # One of Paddle's own spellings.
                if all(isinstance(flag, int) for flag in args[1:]):
                    return ours(self, *args, **kwargs)
        return native(self, *args, **kwargs)

    return add_up


def _guarded_product(name: str, native: Callable[..., Any]) -> Any:
    """Paddle's backward pass fails on broadcast batches, and if one empty factor is frozen."""
    ours = table.deferred(name)

    def multiply(self: Any, *args: Any, **kwargs: Any) -> Any:
        given = [*args, *kwargs.values()]
        if len(given) == 1 and isinstance(given[0], paddle.Tensor) and not _is_paddles_call():
            with contextlib.suppress(TypeError):  # One of Paddle's own spellings.
                if 0 in (*self.shape, *given[0].shape) or broadcasts_batches(self, given[0]):
                    return ours(self, *args, **kwargs)
        return native(self, *args, **kwargs)

    return multiply


def _patch_tensor_class(cls: type) -> None:
    for name in EXTENDED:
        if hasattr(cls, name):
            setattr(cls, name, _extended(getattr(cls, name), table.deferred(name)))
    for name in ("sum", "mean"):
        setattr(cls, name, _widening(name, getattr(cls, name)))
    for name in ("matmul", "mm", "bmm"):
        setattr(cls, name, _guarded_product(name, getattr(cls, name)))
    for name in TRACKED:
        if hasattr(cls, name):
            ours: Any = table.method_named(name)
            setattr(cls, name, _ours_unless_paddle_calls(ours, getattr(cls, name)))
    for name, ours in OPERATORS.items():
        native = getattr(cls, name, None)
        if native is None:
            if name != "__iter__":  # Paddle's tools take whatever iterates for a container.
                setattr(cls, name, ours)
        elif name in ("__getitem__", "__setitem__"):
            setattr(cls, name, _ours_unless_paddle_calls(ours, native))
        elif name in ("__neg__", "__pos__", "__abs__", "__invert__"):
            setattr(cls, name, _extended(native, ours))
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
        if not is_paddles:
            ours(self, *args, **kwargs)
            return
        with backward_pass(args[1] if len(args) > 1 else kwargs.get("retain_graph", False)):
            native(self, *args, **kwargs)

    paddle.Tensor.backward = backward


def _mend_tolist() -> None:
    """Paddle's own gives the raw bits of bfloat16 and float8."""
    native, ours = paddle.Tensor.tolist, table.deferred("tolist")
    paddle.Tensor.tolist = lambda self: (ours if id(self.dtype) in _NOT_IN_NUMPY else native)(self)


def _patch_dtype_class() -> None:
    for name, read in dtypes.ATTRIBUTES.items():
        if not hasattr(paddle.dtype, name):
            setattr(paddle.dtype, name, property(read))


def _share_dtypes_with_tracing() -> None:
    """A traced tensor gives an equal copy of its dtype, and support code compares with `is`."""
    native, shared = _Value.dtype, {dtype: dtype for dtype in DTYPES.values()}

    def dtype(self: Any) -> Any:
        own = native.__get__(self)
        return shared.get(own, own)

    _Value.dtype = property(dtype, native.__set__)


def _give_traced_tensors_aliases() -> None:
    """They take no attributes, so their records are kept beside them."""
    records: Dict[int, Any] = {}

    def keep(self: Any, alias: Any) -> None:
        if id(self) not in records:
            weakref.finalize(self, records.pop, id(self))
        records[id(self)] = alias

    _Value._alias = property(lambda self: records.get(id(self)), keep)


class _CallableSize(paddle.pir.Value):
    """A traced tensor's `size`: Paddle's element count, and PyTorch's method when it is called."""

    name = "size"  # Read by the search below, where Paddle's own would raise.

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return table.deferred("size")(self.owner, *args, **kwargs)

    def __eq__(self, other: Any) -> Any:
        # `paddle.jit` looks for whatever is called among Python's builtins.
        return False if _is_paddles_call() else _Value.__eq__(self, other)

    __hash__ = paddle.pir.Value.__hash__


def _make_traced_size_callable() -> None:
    native = _Value.size

    def size(self: Any) -> Any:
        count = _CallableSize()
        count.value_assign(native.__get__(self))
        count.owner = self
        return count

    _Value.size = property(size)


def _keep_out_of_translation() -> None:
    """`paddle.jit` rewrites the source of what it calls. Support code traces as it is."""
    package = types.ModuleType("support")
    folder = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
    package.__file__ = os.path.join(folder, "__init__.py")
    paddle.jit.ignore_module([package])


def install() -> None:
    _patch_tensor_class(paddle.Tensor)
    _patch_tensor_class(_Value)
    paddle.Tensor.__array_ufunc__ = apply_ufunc  # Paddle's is None, so `np.exp(x)` raises.
    _extend_backward()
    _mend_tolist()
    _patch_dtype_class()
    _share_dtypes_with_tracing()
    _give_traced_tensors_aliases()
    _make_traced_size_callable()
    _keep_out_of_translation()
