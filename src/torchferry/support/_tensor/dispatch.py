"""What converted code calls where it cannot know whether a value is a tensor."""

import operator
from types import MethodType
from typing import Any, Callable

from .. import _backend as B
from .._core.operations import methods
from .attributes import PROPERTIES
from .names import NOTES
from .operators import BINARY
from .subclasses import Subclassed
from .table import method_named

_held = object.__getattribute__


class _AsPyTorch:
    __slots__ = ("tensor",)

    def __init__(self, tensor: B.Tensor) -> None:
        object.__setattr__(self, "tensor", tensor)

    def __getattribute__(self, name: str) -> Any:
        tensor = _held(self, "tensor")
        if name in PROPERTIES:
            return PROPERTIES[name].__get__(tensor)
        if name == "__class__":  # `paddle.jit` reads `shape` itself from whatever is a tensor.
            return _AsPyTorch
        if name in NOTES:
            return getattr(tensor, f"_noted_{name}")
        method = method_named(name)
        return getattr(tensor, name) if method is None else MethodType(method, tensor)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in PROPERTIES:
            PROPERTIES[name].__set__(_held(self, "tensor"), value)
        else:
            setattr(_held(self, "tensor"), f"_noted_{name}" if name in NOTES else name, value)


def on(value: Any) -> Any:
    """A tensor with PyTorch's meaning for the next method or attribute; anything else as it is."""
    if isinstance(value, B.TENSOR_TYPES) and not isinstance(value, Subclassed):
        return _AsPyTorch(value)
    return value


def _augmented(name: str) -> Callable[[Any, Any], Any]:
    native, plain = getattr(operator, f"i{name}"), getattr(operator, f"__{name}__")
    in_place = methods.get(f"__i{name}__")

    def apply(target: Any, value: Any) -> Any:
        if not isinstance(target, B.TENSOR_TYPES):
            return native(target, value)
        result = NotImplemented if in_place is None else in_place(target, value)
        return plain(target, value) if result is NotImplemented else result

    return apply


iadd = _augmented("add")
isub = _augmented("sub")
imul = _augmented("mul")
itruediv = _augmented("truediv")
ifloordiv = _augmented("floordiv")
imod = _augmented("mod")
ipow = _augmented("pow")
imatmul = _augmented("matmul")
iand = _augmented("and")
ior = _augmented("or")
ixor = _augmented("xor")
ilshift = _augmented("lshift")
irshift = _augmented("rshift")


class _Operand:
    """The left side of an augmented assignment, on its way from `slot` to the operator."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _unwrapping(apply: Callable[[Any, Any], Any]) -> Callable[[_Operand, Any], Any]:
    return lambda self, other: apply(self.value, other)


for _name in BINARY:
    setattr(_Operand, f"__i{_name}__", _unwrapping(_augmented(_name)))


class slot:
    """`slot(owner)[key] += y` and `slot(owner).name += y` update a tensor in place."""

    __slots__ = ("owner",)

    def __init__(self, owner: Any) -> None:
        object.__setattr__(self, "owner", owner)

    def __getitem__(self, key: Any) -> _Operand:
        return _Operand(_held(self, "owner")[key])

    def __setitem__(self, key: Any, value: Any) -> None:
        _held(self, "owner")[key] = value

    def __getattribute__(self, name: str) -> _Operand:
        return _Operand(getattr(on(_held(self, "owner")), name))

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(on(_held(self, "owner")), name, value)
