"""Jacobians and Hessians, one backward pass for each row."""

from typing import Any, Callable, List, Tuple

from .. import _backend as B
from .._core.arguments import count_of, is_tensor
from .._core.grad_mode import enable_grad
from .._ops.creation import eye
from .._ops.joining import stack
from .._tensor.gradients import requires_grad_
from .engine import grad as _grad


def _as_tuple(values: Any) -> Tuple[Any, ...]:
    return (values,) if is_tensor(values) else tuple(values)


def _like(values: Any, model: Any) -> Any:
    return values[0] if is_tensor(model) else tuple(values)


def _tracked(inputs: Any, create_graph: bool) -> List[B.Tensor]:
    return [
        B.clone(x) if create_graph and B.requires_grad(x) else requires_grad_(B.detach(x))
        for x in _as_tuple(inputs)
    ]


def _pull_back(outputs: Any, inputs: Any, seeds: Any, create_graph: bool, strict: bool) -> Any:
    live = [(y, seed) for y, seed in zip(outputs, seeds) if strict or B.requires_grad(y)]
    if not live:
        return [B.full(B.shape(x), 0, B.dtype(x)) for x in inputs]
    outputs, seeds = zip(*live)
    lenient = not strict
    return _grad(outputs, inputs, seeds, True, create_graph, True, lenient, False, lenient)


def vjp(
    func: Callable[..., Any],
    inputs: Any,
    v: Any = None,
    create_graph: bool = False,
    strict: bool = False,
) -> Tuple[Any, Any]:
    with enable_grad():
        xs = _tracked(inputs, create_graph)
        result = func(*xs)
        ys = _as_tuple(result)
        seeds = [None] * len(ys) if v is None else _as_tuple(v)
        grads = _pull_back(ys, xs, seeds, create_graph, strict)
    return _like(ys if create_graph else list(map(B.detach, ys)), result), _like(grads, inputs)


def jacobian(
    func: Callable[..., Any],
    inputs: Any,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    strategy: str = "reverse-mode",
) -> Any:
    """`vectorize` and `strategy` choose among ways to the same result."""

    def of_output(y: B.Tensor) -> Any:
        seeds = [B.reshape(row, B.shape(y)) for row in eye(count_of(y), dtype=B.dtype(y))]
        rows = [_pull_back([y], xs, [seed], create_graph, strict) for seed in seeds]
        blocks = [B.reshape(stack(block), B.shape(y) + B.shape(block[0])) for block in zip(*rows)]
        return _like(blocks, inputs)

    with enable_grad():
        xs = _tracked(inputs, create_graph)
        result = func(*xs)
        return _like([of_output(y) for y in _as_tuple(result)], result)


def hessian(
    func: Callable[..., Any],
    inputs: Any,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    outer_jacobian_strategy: str = "reverse-mode",
) -> Any:
    def slopes(*xs: B.Tensor) -> Any:
        return _like(_pull_back([func(*xs)], xs, [None], True, strict), inputs)

    return jacobian(slopes, inputs, create_graph, strict)
