"""Subclasses of `Tensor` and `Parameter`. Their instances are the target's own tensors too."""

import copy
from typing import Any, Dict, Iterable, Optional, Sequence

from .. import _backend as B
from .._base.callers import is_called_from
from .._core import dtypes, meta, overriding, views
from .._core.operations import method, methods
from .attributes import PROPERTIES
from .operators import BINARY

_TargetTensor: Any = B.TENSOR_TYPES[0]
_PRIMITIVES = (*B.NATIVE_CALLERS, B.TARGET_PACKAGE + ".")


class Subclassed:
    """Comes before the target's class, so that `super().to(...)` too has PyTorch's meaning."""

    __slots__ = ()


class _AsInPyTorch:
    """One name of `Subclassed`. The target and the primitives still get the target's own."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, tensor: Any, owner: Any = None) -> Any:
        if tensor is not None and is_called_from(_PRIMITIVES):
            return getattr(super(Subclassed, tensor), self._name)
        ours: Any = PROPERTIES.get(self._name) or methods[self._name]
        return ours.__get__(tensor, owner)


class _AttributeAsInPyTorch(_AsInPyTorch):
    def __set__(self, tensor: Any, value: Any) -> None:
        PROPERTIES[self._name].__set__(tensor, value)


def override(names: Iterable[str]) -> None:
    """Call with the names that converted code reaches through `on`."""
    for name in (*names, *(f"__i{operator}__" for operator in BINARY)):
        if name in PROPERTIES:
            setattr(Subclassed, name, _AttributeAsInPyTorch(name))
        elif name in methods:
            setattr(Subclassed, name, _AsInPyTorch(name))


def _alias(x: B.Tensor, cls: type) -> B.Tensor:
    real = cls if issubclass(cls, TensorSubclass) else _TargetTensor
    view = B.as_class(B.reshape(x, B.shape(x)), real)
    views.record_view(view, x, *views.layout_of(x))
    return overriding.watch(meta.mark(view) if meta.is_meta(x) else view)


@method(overridable=False)
def as_subclass(self: B.Tensor, cls: type) -> Any:
    return _alias(self, cls)


def _detached(x: B.Tensor) -> B.Tensor:
    return meta.empty(B.shape(x), B.dtype(x)) if meta.is_meta(x) else views.detach(x)


def make_subclass(cls: type, data: B.Tensor, require_grad: bool = False) -> B.Tensor:
    if issubclass(cls, B.ParameterClass):
        return new_parameter(cls, data, require_grad)
    with overriding.DisableTorchFunction():
        return methods["requires_grad_"](_alias(_detached(data), cls), require_grad)


def new_parameter(cls: type, data: B.Tensor, requires_grad: bool) -> B.Tensor:
    parameter = views.parameter_from(data, requires_grad, cls)
    return overriding.watch(meta.mark(parameter) if meta.is_meta(data) else parameter)


def _converted(result: Any, cls: type) -> Any:
    if isinstance(result, B.TENSOR_TYPES):
        return result if isinstance(result, cls) else _alias(result, cls)
    if type(result) in (tuple, list):
        return type(result)(_converted(part, cls) for part in result)
    if hasattr(result, "_fields"):
        return type(result)(*[_converted(part, cls) for part in result])
    return result


class TensorSubclass(Subclassed, _TargetTensor):
    """Takes the place of `Tensor` among the bases of a class."""

    _make_subclass = staticmethod(make_subclass)

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        return _alias(methods["new"](B.full((), 0, dtypes.default()), *args, **kwargs), cls)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        """`__new__` has made it; the target's own `__init__` would start again."""

    @classmethod
    def __torch_function__(
        cls, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Optional[Dict] = None
    ) -> Any:
        """Results take the operands' class."""
        if not all(issubclass(cls, each) for each in types):
            return NotImplemented
        with overriding.DisableTorchFunctionSubclass():
            return _converted(func(*args, **(kwargs or {})), cls)

    def __reduce_ex__(self, protocol: Any) -> Any:
        own = {name: value for name, value in vars(self).items() if name not in B.TENSOR_STATE}
        return make_subclass, (type(self), _detached(self), B.requires_grad(self)), own

    def __setstate__(self, state: Dict[str, Any]) -> None:
        self.__dict__.update(state)

    def __deepcopy__(self, memo: Dict[int, Any]) -> Any:
        rebuild, arguments, own = self.__reduce_ex__(4)
        copied = memo[id(self)] = rebuild(*copy.deepcopy(arguments, memo))
        vars(copied).update(copy.deepcopy(own, memo))
        return copied
