"""PyTorch's operators, by the name of the special method."""

from typing import Any, Callable, Dict, Iterator

import numpy as np

from .. import _backend as B
from .._core.arguments import Sparse, is_tensor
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

# By NumPy's name, the method of the right-hand operand.
_UFUNC_OPERATORS = {
    "add": "__radd__",
    "subtract": "__rsub__",
    "multiply": "__rmul__",
    "divide": "__rtruediv__",
    "floor_divide": "__rfloordiv__",
    "remainder": "__rmod__",
    "power": "__rpow__",
    "matmul": "__rmatmul__",
    "bitwise_and": "__rand__",
    "bitwise_or": "__ror__",
    "bitwise_xor": "__rxor__",
    "equal": "__eq__",
    "not_equal": "__ne__",
    "less": "__gt__",
    "less_equal": "__ge__",
    "greater": "__lt__",
    "greater_equal": "__le__",
}


def as_right_operand(value: Any) -> Any:
    """What an operator makes of its other side: a tensor, a number or `NotImplemented`."""
    if is_tensor(value) or isinstance(value, (int, float, complex, np.number, np.bool_)):
        return value
    if isinstance(value, np.ndarray):
        return creation.tensor(value)
    return value if hasattr(type(value), "__index__") else NotImplemented


def _operator(name: str, reflected: bool = False) -> Callable[..., Any]:
    function = BINARY.get(name) or getattr(comparison, name)

    def apply(self: B.Tensor, other: Any) -> Any:
        # The targets' own operators would raise before Python asked the other side.
        if isinstance(other, Sparse):
            return other.reflected(name, self)  # type: ignore[attr-defined]
        other = as_right_operand(other)
        if other is NotImplemented:
            return NotImplemented
        return function(other, self) if reflected else function(self, other)

    return apply


def apply_ufunc(x: B.Tensor, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
    """`__array_ufunc__`: NumPy computes and the answer is a tensor, except for `array + tensor`."""
    name = _UFUNC_OPERATORS.get(ufunc.__name__)
    if name and method == "__call__" and not options and not is_tensor(inputs[0]):
        return OPERATORS[name](x, inputs[0])
    if any(is_tensor(each) and B.requires_grad(each) for each in inputs):
        raise RuntimeError("NumPy cannot take a tensor that requires grad. Call detach() first.")
    if any(map(is_tensor, options.get("out", ()))):
        return NotImplemented
    arrays = [B.to_numpy(each) if is_tensor(each) else each for each in inputs]
    result = getattr(ufunc, method)(*arrays, **options)
    if "out" in options:
        return result
    return tuple(map(creation.tensor, result)) if ufunc.nout > 1 else creation.tensor(result)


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
    **{f"__{name}__": _operator(name) for name in (*BINARY, *_COMPARISONS)},
    **{f"__r{name}__": _operator(name, reflected=True) for name in BINARY},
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
