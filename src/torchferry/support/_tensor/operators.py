"""PyTorch's operators, by the name of the special method."""

from typing import Any, Callable, Dict, Iterator

import numpy as np

from .. import _backend as B
from .._core.arguments import is_tensor
from .._ops import arithmetic, comparison, creation, slicing
from . import indexing


def _matmul(x: B.Tensor, y: B.Tensor) -> B.Tensor:
    from .._ops.products import matmul

    return matmul(x, y)


BINARY: Dict[str, Callable[..., Any]] = {
    "add": arithmetic.add,
    "sub": arithmetic.sub,
    "mul": arithmetic.mul,
    "truediv": arithmetic.true_divide,
    "floordiv": arithmetic.floor_divide,
    "mod": arithmetic.remainder,
    "pow": arithmetic.pow,
    "matmul": _matmul,
    "and": comparison.bitwise_and,
    "or": comparison.bitwise_or,
    "xor": comparison.bitwise_xor,
    "lshift": comparison.bitwise_left_shift,
    "rshift": comparison.bitwise_right_shift,
}
_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")


def as_right_operand(value: Any) -> Any:
    """What an operator makes of its other side: a tensor, a number or `NotImplemented`."""
    if is_tensor(value) or isinstance(value, (int, float, complex, np.number, np.bool_)):
        return value
    if isinstance(value, np.ndarray):
        return creation.tensor(value)
    return value if hasattr(type(value), "__index__") else NotImplemented


def _operator(function: Callable[..., Any], reflected: bool) -> Callable[..., Any]:
    def apply(self: B.Tensor, other: Any) -> Any:
        other = as_right_operand(other)
        if other is NotImplemented:
            return NotImplemented
        return function(other, self) if reflected else function(self, other)

    return apply


def _iterate(x: B.Tensor) -> Iterator[B.Tensor]:
    if not B.ndim(x):
        raise TypeError("iteration over a 0-d tensor")
    return iter(slicing.unbind(x))


def _length(x: B.Tensor) -> int:
    if not B.ndim(x):
        raise TypeError("len() of a 0-d tensor")
    return B.shape(x)[0]


def _reverse(x: B.Tensor) -> B.Tensor:
    from .._ops.rearranging import flip

    return flip(x, [0]) if B.ndim(x) else x


OPERATORS: Dict[str, Callable[..., Any]] = {
    **{f"__{name}__": _operator(function, False) for name, function in BINARY.items()},
    **{f"__r{name}__": _operator(function, True) for name, function in BINARY.items()},
    **{f"__{name}__": _operator(getattr(comparison, name), False) for name in _COMPARISONS},
    "__neg__": arithmetic.neg,
    "__pos__": arithmetic.positive,
    "__abs__": B.absolute,
    "__invert__": comparison.bitwise_not,
    "__getitem__": indexing.getitem,
    "__setitem__": indexing.put,
    "__iter__": _iterate,
    "__len__": _length,
    "__reversed__": _reverse,
    "__contains__": lambda x, element: bool(B.to_numpy(comparison.eq(x, element)).any()),
}
