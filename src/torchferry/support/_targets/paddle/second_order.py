"""Running the backward pass so that its result can be differentiated again."""

import contextlib
from typing import Any, Iterator, List

import paddle
from paddle.base import core

from ..._base.errors import refuse
from ..._base.second_order import are_expected

# The composite gradients of the norms take mean and variance for constants, and so are wrong.
_NORMS = ("batch_norm_grad", "layer_norm_grad", "instance_norm_grad", "group_norm_grad")
_complex_steps: List[bool] = []


def _note_complex_step(grad: Any) -> None:
    if core._is_eager_prim_enabled():
        _complex_steps.append(True)


def from_complex_step(result: Any) -> Any:
    """Mark `result`, since the composite gradients of complex numbers leave out conjugates."""
    if isinstance(result, paddle.Tensor) and not result.stop_gradient and not result.is_leaf:
        result.register_hook(_note_complex_step)
    return result


@contextlib.contextmanager
def composite_gradients() -> Iterator[None]:
    """Several kernels' gradients can be differentiated again only in their composite form."""
    before = core._is_eager_prim_enabled()
    core.set_prim_eager_enabled(True)
    for name in _NORMS:
        core._add_skip_comp_ops(name)
    _complex_steps.clear()
    try:
        yield
    finally:
        core.set_prim_eager_enabled(before)
        for name in _NORMS:
            core._remove_skip_comp_ops(name)
    if _complex_steps:
        refuse("create_graph=True", "Paddle gets it wrong for complex tensors. Use real pairs.")


def needs_second_derivatives() -> bool:
    return are_expected() and paddle.is_grad_enabled()
