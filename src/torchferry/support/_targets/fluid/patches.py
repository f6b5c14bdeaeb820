"""Gives the tensor subclass PyTorch's methods. Of Paddle's own classes, only dtypes gain names."""

from typing import Any

from ... import _backend as B
from ..._core import dtypes
from ..._core.grad_mode import no_grad
from ..._ops import conversion, creation
from ..._tensor import conversions, table, writes
from ..._tensor.attributes import PROPERTIES
from ..._tensor.names import METHODS
from ..._tensor.operators import OPERATORS
from .native import REWRITTEN
from .tensors import Tensor


def _rebuild(values: Any, requires_grad: bool) -> Tensor:
    return creation.tensor(values, requires_grad=requires_grad)


def _set_value(x: Tensor, value: Any) -> None:
    with no_grad():
        writes.copy_(x, creation.as_tensor(value))


def _describe(x: Tensor) -> str:
    return f"tensor({B.to_numpy(x)}, dtype={dtypes.traits(B.dtype(x)).name})"


_SPECIAL = {
    "__bool__": conversion.is_nonzero,
    "__float__": lambda x: float(conversions.item(x)),
    "__int__": lambda x: int(conversions.item(x)),
    "__index__": B.as_size,
    "__hash__": lambda x: id(x),
    "__repr__": _describe,
    "__str__": _describe,
    "__format__": lambda x, spec: format(_describe(x) if B.ndim(x) else conversions.item(x), spec),
    "__array__": lambda x, dtype=None: B.to_numpy(x).astype(dtype or B.to_numpy(x).dtype),
    "__array_priority__": 1000,
    "__reduce_ex__": lambda x, protocol: (_rebuild, (B.to_numpy(x), B.requires_grad(x))),
    # Paddle's own names, for its optimizers and for code written against it.
    "_grad_ivar": B.get_grad,
    "gradient": lambda x: None if x._grad is None else B.to_numpy(x._grad),
    "clear_gradient": lambda x: B.set_grad(x, None),
    "set_value": _set_value,
}


def install() -> None:
    methods = {name: table.deferred(name) for name in METHODS - REWRITTEN}
    for name, value in {**methods, **PROPERTIES, **OPERATORS, **_SPECIAL}.items():
        setattr(Tensor, name, value)
    for name, read in dtypes.ATTRIBUTES.items():
        setattr(B.DTypeClass, name, property(read))
