"""Products of a Jacobian with vectors, from either side, made of backward passes."""

import contextlib
from typing import Any, Callable, Iterator, List, Sequence

from .. import _backend as B
from .._base.second_order import expecting_second_derivatives
from .._core.arguments import count_of
from .._core.grad_mode import enable_grad
from .._ops.joining import stack
from .._ops.shorthand import filled_like
from .._tensor.gradients import requires_grad_
from .engine import grad
from .function import standing_in_for_forward_mode

Tensors = Sequence[B.Tensor]


@contextlib.contextmanager
def recording(twice: bool) -> Iterator[None]:
    with enable_grad(), expecting_second_derivatives() if twice else contextlib.nullcontext():
        yield


def tracked(x: B.Tensor, keeps_history: bool) -> B.Tensor:
    """A tensor of its own to differentiate by, so that other uses of `x` count as constants."""
    return B.clone(x) if keeps_history and B.requires_grad(x) else requires_grad_(B.detach(x))


def pull_back(
    outputs: Tensors, inputs: Tensors, seeds: Any, create_graph: bool, strict: bool = False
) -> List[B.Tensor]:
    """The vector-Jacobian product. An unused input gets zeros, or with `strict` raises."""
    live = [(y, seed) for y, seed in zip(outputs, seeds) if strict or B.requires_grad(y)]
    found: Any = [None] * len(inputs)
    if live:
        outputs, seeds = zip(*live)
        found = grad(outputs, inputs, seeds, True, create_graph, allow_unused=not strict)
    return [filled_like(x, 0) if each is None else each for x, each in zip(inputs, found)]


def pusher(
    outputs: Tensors, inputs: Tensors, strict: bool = False
) -> Callable[[Tensors, bool], List[B.Tensor]]:
    """The Jacobian-vector product, as a function of the tangents and `create_graph`.

    The targets have no forward mode. A vector-Jacobian product is linear in its vector, so
    differentiating it by that vector gives the product from the other side.
    """
    live = [strict or B.requires_grad(y) for y in outputs]
    vectors = [requires_grad_(filled_like(y, 1), wanted) for y, wanted in zip(outputs, live)]
    with standing_in_for_forward_mode():
        pulled = pull_back(outputs, inputs, vectors, True, strict)

    def push(tangents: Tensors, create_graph: bool) -> List[B.Tensor]:
        wanted = [vector for vector in vectors if B.requires_grad(vector)]
        found = iter(pull_back(pulled, wanted, tangents, create_graph, strict) if wanted else ())
        return [next(found) if is_live else filled_like(y, 0) for y, is_live in zip(outputs, live)]

    return push


def _unit_vectors(like: B.Tensor) -> Iterator[B.Tensor]:
    positions = B.reshape(B.arange(count_of(like), like), B.shape(like))
    return (B.cast(positions == n, B.dtype(like)) for n in range(count_of(like)))


def jacobian_blocks(
    y: B.Tensor, inputs: Tensors, create_graph: bool, strict: bool = False
) -> List[B.Tensor]:
    """The Jacobian of `y` by each input, from one backward pass for each element of `y`."""
    shapes = [B.shape(y) + B.shape(x) for x in inputs]
    if not count_of(y) or not (strict or B.requires_grad(y)):
        return [B.full(shape, 0, B.dtype(x), x) for shape, x in zip(shapes, inputs)]
    rows = [pull_back([y], inputs, [unit], create_graph, strict) for unit in _unit_vectors(y)]
    return [B.reshape(stack(block), shape) for block, shape in zip(zip(*rows), shapes)]
