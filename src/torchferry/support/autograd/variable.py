"""`Variable`, which old code wraps its tensors in."""

from typing import Any, Optional

from .. import _backend as B
from .._core import dtypes, views
from .._tensor.gradients import requires_grad_


class _VariableType(type):
    def __instancecheck__(cls, value: Any) -> bool:
        return isinstance(value, B.TENSOR_TYPES)

    def __call__(
        cls, data: Optional[B.Tensor] = None, requires_grad: bool = False, volatile: bool = False
    ) -> B.Tensor:
        """`volatile` has no effect in PyTorch either."""
        if data is None:
            data = B.full((0,), 0, dtypes.default())
        if not isinstance(data, B.TENSOR_TYPES):
            raise TypeError(f"Variable data has to be a tensor, but got {type(data).__name__}")
        return requires_grad_(views.detach(data), True) if requires_grad else views.detach(data)


class Variable(metaclass=_VariableType):
    pass
