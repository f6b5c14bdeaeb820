"""Jacobians, Hessians and their products with vectors."""

from typing import Any, Callable, List, Tuple

from .. import _backend as B
from .._core.arguments import count_of, is_tensor
from .._ops.shorthand import filled_like
from . import _products

_Function = Callable[..., Any]


def _as_tuple(values: Any) -> Tuple[Any, ...]:
    return (values,) if is_tensor(values) else tuple(values)


def _like(values: Any, model: Any) -> Any:
    return values[0] if is_tensor(model) else tuple(values)


def _tracked(inputs: Any, create_graph: bool) -> List[B.Tensor]:
    return [_products.tracked(x, create_graph) for x in _as_tuple(inputs)]


def _handed_back(result: Any, create_graph: bool) -> Any:
    return result if create_graph else _like([B.detach(y) for y in _as_tuple(result)], result)


def _vectors(v: Any, like: Any) -> List[B.Tensor]:
    if v is None:
        if len(like) != 1 or count_of(like[0]) != 1:
            raise RuntimeError("The vector v can only be None for a single tensor of one element.")
        return [filled_like(like[0], 1)]
    given, wanted = ([B.shape(x) for x in each] for each in (_as_tuple(v), like))
    if given != wanted:
        raise RuntimeError(f"v has invalid size: should be {wanted} but got {given}.")
    return list(_as_tuple(v))


def _slopes(result: Any, inputs: Any, strict: bool) -> List[B.Tensor]:
    if not is_tensor(result) or count_of(result) != 1:
        raise RuntimeError("The function should return a single Tensor with a single element.")
    return _products.pull_back([result], inputs, [None], True, strict)


def vjp(
    func: _Function, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> Tuple[Any, Any]:
    with _products.recording(create_graph):
        xs = _tracked(inputs, create_graph)
        result = func(*xs)
        ys = _as_tuple(result)
        grads = _products.pull_back(ys, xs, _vectors(v, ys), create_graph, strict)
    return _handed_back(result, create_graph), _like(grads, inputs)


def jvp(
    func: _Function, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> Tuple[Any, Any]:
    with _products.recording(True):
        xs = _tracked(inputs, create_graph)
        result = func(*xs)
        tangents = _products.pusher(_as_tuple(result), xs, strict)(_vectors(v, xs), create_graph)
    return _handed_back(result, create_graph), _like(tangents, result)


def vhp(
    func: _Function, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> Tuple[Any, Any]:
    with _products.recording(True):
        xs = _tracked(inputs, create_graph)
        result = func(*xs)
        slopes = _slopes(result, xs, strict)
        products = _products.pull_back(slopes, xs, _vectors(v, xs), create_graph, strict)
    return _handed_back(result, create_graph), _like(products, inputs)


def hvp(
    func: _Function, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> Tuple[Any, Any]:
    with _products.recording(True):
        xs = _tracked(inputs, create_graph)
        result = func(*xs)
        push = _products.pusher(_slopes(result, xs, strict), xs, strict)
        products = push(_vectors(v, xs), create_graph)
    return _handed_back(result, create_graph), _like(products, inputs)


def jacobian(
    func: _Function,
    inputs: Any,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    strategy: str = "reverse-mode",
) -> Any:
    """`vectorize` and `strategy` choose among ways to the same result."""
    with _products.recording(create_graph):
        xs = _tracked(inputs, create_graph)
        result = func(*xs)
        rows = [_products.jacobian_blocks(y, xs, create_graph, strict) for y in _as_tuple(result)]
    return _like([_like(row, inputs) for row in rows], result)


def hessian(
    func: _Function,
    inputs: Any,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    outer_jacobian_strategy: str = "reverse-mode",
) -> Any:
    def gradient(*xs: B.Tensor) -> Any:
        return _like(_slopes(func(*xs), xs, strict), inputs)

    with _products.recording(True):
        return jacobian(gradient, inputs, create_graph, strict)
