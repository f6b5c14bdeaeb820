"""PyTorch's operators, by the name of the special method."""

from typing import Any, Callable, Dict, Iterator

import numpy as np

from .. import _backend as B
from .._core import views
from .._core.arguments import is_tensor
from .._core.kernels import kernel
from .._core.operations import method, methods
from .._ops import arithmetic, comparison, creation, pointwise, products, rearranging, slicing
from . import indexing

BINARY: Dict[str, Any] = {
    "add": arithmetic.add,
    "sub": arithmetic.sub,
    "mul": arithmetic.mul,
    "truediv": arithmetic.true_divide,
    "floordiv": arithmetic.floor_divide,
    "mod": arithmetic.remainder,
    "pow": arithmetic.pow,
    "matmul": products.matmul,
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


@kernel
def _plain_operator(name: str) -> Callable[..., Any]:
    """The target's own operator for the commonest operands. It declines any others."""
    return lambda *operands: NotImplemented


def _operator(name: str, reflected: bool = False) -> Callable[..., Any]:
    function = (BINARY.get(name) or getattr(comparison, name)).function
    plain = _plain_operator("r" * reflected + name)

    def apply(self: B.Tensor, other: Any) -> Any:
        result = plain(self, other)
        if result is not NotImplemented:
            return result
        other = as_right_operand(other)
        if other is NotImplemented:
            return NotImplemented
        return function(other, self) if reflected else function(self, other)

    return apply


def _in_place(name: str) -> Callable[..., Any]:
    compute, plain = _operator(name), _plain_operator("i" + name)

    def apply(self: B.Tensor, other: Any) -> Any:
        if plain(self, other) is not NotImplemented:
            return self
        # With an array on the right NumPy answers, and nothing is overwritten.
        result = NotImplemented if isinstance(other, np.ndarray) else compute(self, other)
        return result if result is NotImplemented else views.write_result(self, result, other)

    return apply


def apply_ufunc(x: B.Tensor, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
    """`__array_ufunc__`: NumPy computes and the answer is a tensor, except for `array + tensor`."""
    name = _UFUNC_OPERATORS.get(ufunc.__name__)
    if name and method == "__call__" and not options and not is_tensor(inputs[0]):
        return methods[name](x, inputs[0])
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
    return rearranging.flip(x, [0]) if B.ndim(x) else x


def _contains(x: B.Tensor, element: Any) -> bool:
    return bool(B.to_numpy(comparison.eq(x, element)).any())


for _name in _COMPARISONS:
    method(_operator(_name), f"__{_name}__")
for _name, _function in BINARY.items():
    method(_operator(_name), f"__{_name}__", autocast=_function.autocast)
    method(_operator(_name, reflected=True), f"__r{_name}__", autocast=_function.autocast)
    if _name != "matmul":  # PyTorch has no in-place `@`.
        method(_in_place(_name), f"__i{_name}__", writes=True)
method(arithmetic.neg, "__neg__")
method(arithmetic.positive, "__pos__")
method(pointwise.abs, "__abs__")
method(comparison.bitwise_not, "__invert__")
method(indexing.getitem, "__getitem__")
method(indexing.put, "__setitem__", writes=True)
method(_iterate, "__iter__", composite=True, overridable=False)
method(_length, "__len__", overridable=False)
method(_reverse, "__reversed__")
method(_contains, "__contains__")
