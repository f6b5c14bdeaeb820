"""Second derivatives of kernels whose gradient MindSpore cannot differentiate."""

import functools
from typing import Any, Callable, Sequence

import mindspore as ms

from .. import autograd, launching, private
from ..private import untracked
from ..tensors import clone, requires_grad


class _Switch(private.Function):
    """Passes a gradient to the kernel or, if a graph of it is wanted, through the decomposition."""

    @staticmethod
    def forward(ctx: Any, recompute: Any, result: Any, *inputs: Any) -> Any:
        ctx.recompute, ctx.count, ctx.switched = recompute, len(inputs), False
        ctx.save_for_backward(*inputs)
        return untracked(result)

    @staticmethod
    def backward(ctx: Any, grad: Any) -> Any:
        creating, enabled = autograd.is_creating_graph(), private.grad_enabled()
        # MindSpore cuts the edge to the kernel for good, once that has been given no gradient.
        ctx.switched = ctx.switched or creating
        if not ctx.switched:
            return (None, grad, *[None] * ctx.count)
        private.set_grad_enabled(True)
        try:
            # Copies, so that an input which feeds another is not counted twice.
            inputs = [clone(x) for x in ctx.saved_tensors]
            found = autograd.gradients([ctx.recompute(inputs)], inputs, [grad], True, creating)
        finally:
            private.set_grad_enabled(enabled)
        return (None, None, *found)


def with_second_derivative(
    result: Any, decomposition: Callable[..., Any], args: Sequence[Any]
) -> Any:
    """`result`, which a kernel made of `args`. Of several results, the first has a gradient."""
    first = result[0] if type(result) is tuple else result
    if launching.tracer is not None or not requires_grad(first):
        return result
    tracked = [n for n, x in enumerate(args) if isinstance(x, ms.Tensor) and requires_grad(x)]
    constants = [None if n in tracked else arg for n, arg in enumerate(args)]

    def recompute(inputs: Any) -> Any:
        given = dict(zip(tracked, inputs))
        again = decomposition(*[given.get(n, arg) for n, arg in enumerate(constants)])
        return again[0] if type(again) is tuple else again

    first = _Switch.apply(recompute, first, *[args[n] for n in tracked])
    return (first, *result[1:]) if type(result) is tuple else first


def differentiable_twice(kernel: Callable[..., Any], unless: Any = None) -> Any:
    """`@kernel` sets `decomposition`."""

    @functools.wraps(kernel)
    def run(*args: Any) -> Any:
        result = kernel(*args)
        if result is NotImplemented or (unless is not None and unless(*args)):
            return result
        return with_second_derivative(result, run.decomposition, args)  # type: ignore[attr-defined]

    run.decomposition = None  # type: ignore[attr-defined]
    return run
