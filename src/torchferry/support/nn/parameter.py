"""Parameters are the target's own."""

from typing import Any, Dict, Optional

from .. import _backend as B
from .._core import dtypes, views


def _rebuild(data: B.Tensor, requires_grad: bool) -> B.Tensor:
    return Parameter(data, requires_grad)


class Parameter(B.ParameterClass):
    def __new__(cls, data: Optional[B.Tensor] = None, requires_grad: bool = True) -> Any:
        if data is None:
            data = B.full((0,), 0, dtypes.default())
        if not isinstance(data, B.TENSOR_TYPES):
            raise TypeError(f"Parameter takes a tensor, but got {type(data).__name__}")
        if requires_grad and dtypes.kind_of(data) < dtypes.FLOATING:
            raise RuntimeError("Only floating point and complex tensors can require gradients")
        return views.parameter_from(data, bool(requires_grad), cls)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        """`__new__` has made it; the target's own `__init__` would start again."""

    def __deepcopy__(self, memo: Dict[int, Any]) -> Any:
        copy = B.make_parameter(B.clone(B.detach(self)), B.requires_grad(self), type(self))
        memo[id(self)] = copy
        return copy

    def __reduce_ex__(self, protocol: Any) -> Any:
        return _rebuild, (B.detach(self), B.requires_grad(self))


def Buffer(data: B.Tensor, *, persistent: bool = True) -> B.Tensor:
    """A tensor that becomes a buffer when it is assigned to a module."""
    buffer = views.detach(data)
    buffer._buffer_persists = persistent
    return buffer
