"""Parameters are the target's own."""

import functools
from typing import Any, Dict, Optional

from .. import _backend as B
from .._base.errors import refuse
from .._core import dtypes, overriding, views
from .._core.devices import device_of, place
from .._ops.conversion import clone, detach
from .._tensor.copying import attributes_of
from .._tensor.subclasses import Subclassed, TensorSubclass, make_subclass, new_parameter


def _rebuild(data: B.Tensor, requires_grad: bool, attributes: Any = ()) -> B.Tensor:
    parameter: Any = Parameter(data, requires_grad)
    vars(parameter).update(attributes)
    return parameter


class Parameter(B.ParameterBase):
    __torch_function__ = staticmethod(overriding.declined)
    _make_subclass = staticmethod(make_subclass)

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.__module__ != __name__ and not issubclass(cls, Subclassed):
            *others, last = cls.__bases__
            cls.__bases__ = (*others, Subclassed, last)

    def __new__(cls, data: Optional[B.Tensor] = None, requires_grad: bool = True) -> Any:
        if data is None:
            data = B.full((0,), 0, dtypes.default())
        if not isinstance(data, B.TENSOR_TYPES):
            raise TypeError(f"Parameter takes a tensor, but got {type(data).__name__}")
        if requires_grad and dtypes.kind_of(data) < dtypes.FLOATING:
            raise RuntimeError("Only floating point and complex tensors can require gradients")
        if isinstance(data, TensorSubclass) and cls is Parameter:
            refuse(f"a Parameter made from a {type(data).__name__}", "subclass Parameter instead.")
        return new_parameter(cls, data, bool(requires_grad))

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        """`__new__` has made it; the target's own `__init__` would start again."""

    def __deepcopy__(self, memo: Dict[int, Any]) -> Any:
        with overriding.DisableTorchFunction():
            copy = memo[id(self)] = type(self)(clone(detach(self)), B.requires_grad(self))
        return copy

    def __reduce_ex__(self, protocol: Any) -> Any:
        the_targets = vars(Parameter())
        own = {key: value for key, value in attributes_of(self).items() if key not in the_targets}
        with overriding.DisableTorchFunction():
            return _rebuild, (detach(self), B.requires_grad(self), own)


def Buffer(data: B.Tensor, *, persistent: bool = True) -> B.Tensor:
    """A tensor that becomes a buffer when it is assigned to a module."""
    buffer = detach(data)
    buffer._buffer_persists = persistent
    return buffer


class UninitializedTensorMixin:
    """Marks an empty tensor that a lazy layer will give its shape."""

    def materialize(self: Any, shape: Any, device: Any = None, dtype: Any = None) -> None:
        zeros = B.full(tuple(shape), 0, B.dtype(self) if dtype is None else dtypes.checked(dtype))
        views.replace_data(self, place(zeros, device_of(self) if device is None else device))
        self._is_lazy = False
        if type(self) is UninitializedParameter:
            self.__class__ = Parameter


def _empty(device: Any, dtype: Any) -> B.Tensor:
    return place(B.full((0,), 0, dtypes.or_default(dtype)), device)


class UninitializedParameter(UninitializedTensorMixin, Parameter):
    def __new__(cls, requires_grad: bool = True, device: Any = None, dtype: Any = None) -> Any:
        return Parameter.__new__(cls, _empty(device, dtype), requires_grad)

    def __deepcopy__(self, memo: Dict[int, Any]) -> Any:
        return type(self)(B.requires_grad(self), device_of(self), B.dtype(self))


def UninitializedBuffer(
    requires_grad: bool = False, device: Any = None, dtype: Any = None, persistent: bool = True
) -> B.Tensor:
    buffer = Buffer(_empty(device, dtype), persistent=persistent)
    B.set_requires_grad(buffer, requires_grad)
    buffer._is_lazy = True
    buffer.materialize = functools.partial(UninitializedTensorMixin.materialize, buffer)
    return buffer


def is_lazy(param: Any) -> bool:
    return isinstance(param, UninitializedTensorMixin) or getattr(param, "_is_lazy", False)
