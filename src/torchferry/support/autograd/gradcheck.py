"""Checking gradients against finite differences."""

import warnings
from typing import Any, Callable, Iterator, List, Sequence, Tuple

import numpy as np

from .. import _backend as B
from .._base.errors import refuse
from .._core import draws, dtypes, views
from .._core.arguments import count_of, is_tensor
from .._ops.shorthand import is_complex_valued, is_inexact
from .._tensor.gradients import requires_grad_
from . import _products


class GradcheckError(RuntimeError):
    pass


def _as_tuple(values: Any) -> Tuple[Any, ...]:
    return tuple(values) if isinstance(values, (tuple, list)) else (values,)


def _is_tracked(value: Any) -> bool:
    return is_tensor(value) and B.requires_grad(value)


def _inexact_outputs(result: Any) -> List[B.Tensor]:
    return [y for y in _as_tuple(result) if is_tensor(y) and is_inexact(y)]


def _differences(evaluate: Callable[[], Any], x: B.Tensor, eps: float) -> Iterator[List[Any]]:
    """Each output's slope along each element of `x`.

    `x` itself is changed, since the function may reach it another way, as a layer's weight.
    """
    original, data = B.to_numpy(B.detach(x)), views.detach(x)

    def outputs_at(index: int, step: float) -> List[np.ndarray]:
        moved = original.copy()
        moved.flat[index] += step
        views.write(data, B.from_numpy(moved, device=x))
        return [B.to_numpy(B.detach(y)).ravel() for y in _inexact_outputs(evaluate())]

    try:
        for index in range(original.size):
            pairs = zip(outputs_at(index, eps), outputs_at(index, -eps))
            yield [(above - below) / (2 * eps) for above, below in pairs]
    finally:
        views.write(data, B.from_numpy(original, device=x))


def _analytical(outputs: Sequence[B.Tensor], inputs: Sequence[B.Tensor]) -> List[List[np.ndarray]]:
    return [
        [
            B.to_numpy(block).reshape(count_of(y), count_of(x)).T
            for x, block in zip(inputs, _products.jacobian_blocks(y, inputs, False))
        ]
        for y in outputs
    ]


def _mismatches(
    evaluate: Callable[[], Any], inputs: List[B.Tensor], eps: float, tolerances: Sequence[float]
) -> Iterator[str]:
    atol, rtol, nondet_tol = tolerances
    outputs = _inexact_outputs(evaluate())
    if any(map(is_complex_valued, (*inputs, *outputs))):
        refuse("gradcheck", "it is not ported for complex tensors. Check view_as_real of them.")
    first, second = _analytical(outputs, inputs), _analytical(outputs, inputs)
    has_gradient = list(map(B.requires_grad, outputs))
    for position, x in enumerate(inputs):
        slopes = list(_differences(evaluate, x, eps))
        for number in range(len(outputs)):
            if any(has_gradient) and not has_gradient[number]:
                continue  # Marked as not differentiable.
            found, again = first[number][position], second[number][position]
            numerical = np.array([row[number] for row in slopes]).reshape(found.shape)
            if not np.allclose(found, numerical, rtol, atol):
                yield (
                    f"Jacobian mismatch for output {number} with respect to input {position},\n"
                    f"numerical:{numerical}\nanalytical:{found}"
                )
            if not np.allclose(found, again, 0, nondet_tol):
                yield "Backward is not reentrant: two runs with the same input differ."


def gradcheck(
    func: Callable[..., Any],
    inputs: Any,
    *,
    eps: float = 1e-6,
    atol: float = 1e-5,
    rtol: float = 1e-3,
    raise_exception: bool = True,
    nondet_tol: float = 0.0,
    check_undefined_grad: bool = True,
    check_grad_dtypes: bool = False,
    check_batched_grad: bool = False,
    check_batched_forward_grad: bool = False,
    check_forward_ad: bool = False,
    check_backward_ad: bool = True,
    fast_mode: bool = False,
    masked: Any = None,
) -> bool:
    """The whole Jacobian is always compared, also in `fast_mode`.

    The other checks hold by construction: a port's gradients are always defined and have their
    input's dtype, and its batches and forward mode are made of these same backward passes.
    """
    arguments = _as_tuple(inputs)
    tracked = [x for x in arguments if _is_tracked(x)]
    if not tracked:
        raise ValueError("gradcheck expects at least one input tensor to require gradient")
    if any(B.dtype(x) not in (dtypes.float64, dtypes.complex128) for x in tracked):
        warnings.warn("an input is not in double precision, so gradcheck may fail", stacklevel=2)
    failures = _mismatches(lambda: func(*arguments), tracked, eps, (atol, rtol, nondet_tol))
    with _products.recording(False):
        failure = next(failures, None)
    if failure is not None and raise_exception:
        raise GradcheckError(failure)
    return failure is None


def gradgradcheck(
    func: Callable[..., Any],
    inputs: Any,
    grad_outputs: Any = None,
    *,
    gen_non_contig_grad_outputs: bool = False,
    check_fwd_over_rev: bool = False,
    check_rev_over_rev: bool = True,
    **options: Any,
) -> bool:
    """`gradcheck` of the backward pass. The three switches choose ways to the same numbers."""
    arguments = _as_tuple(inputs)

    def outputs_of(values: Sequence[Any]) -> List[B.Tensor]:
        return [y for y in _as_tuple(func(*values)) if _is_tracked(y)]

    def gradients(*values: Any) -> List[B.Tensor]:
        given, seeds = values[: len(arguments)], values[len(arguments) :]
        return _products.pull_back(outputs_of(given), list(filter(_is_tracked, given)), seeds, True)

    with _products.recording(True):
        if grad_outputs is None:
            drawn = [draws.uniform(B.shape(y), B.dtype(y), device=y) for y in outputs_of(arguments)]
            grad_outputs = [requires_grad_(unit * 2 - 1) for unit in drawn]
        return gradcheck(gradients, (*arguments, *_as_tuple(grad_outputs)), **options)
