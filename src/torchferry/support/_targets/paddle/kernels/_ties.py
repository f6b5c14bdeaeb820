"""Extra steps around a kernel, so that `paddle.grad` treats its gradients properly.

Some backward kernels crash, or answer wrongly, unless certain gradients are wanted. Marking a
tensor as requiring one is not enough, since `paddle.grad` drops whatever does not lead to the
tensors that it was asked about.
"""

import math
from typing import Any, List, Sequence

import paddle
from paddle import _C_ops as C

from ..tensors import is_traced


def separate_steps(outputs: Sequence[Any]) -> List[Any]:
    """Views of one kernel's outputs, which `paddle.grad` would take for one another."""
    return [x if x.stop_gradient or is_traced(x) else C.reshape(x, x.shape) for x in outputs]


def _first_element(x: Any) -> Any:
    axes = list(range(x.ndim))
    return C.slice(x, axes, [0] * x.ndim, [1] * x.ndim, [1] * x.ndim, [])


def tied(needed: Sequence[Any], others: Sequence[Any] = ()) -> Sequence[Any]:
    """Copies of `needed`, whose gradients are all wanted when any of theirs or of `others` is."""
    everything = (*needed, *others)
    if not paddle.is_grad_enabled() or any(map(is_traced, everything)):
        return needed
    if all(x.stop_gradient for x in everything):
        return needed
    parts = [*needed, *(_first_element(x) for x in others if not x.stop_gradient)]
    if len(parts) == 1:
        return needed
    joined = C.concat([x if x.ndim == 1 else C.reshape(x, [-1]) for x in parts], 0)
    copies = C.split(joined, [math.prod(x.shape) for x in parts], 0)
    return [copy if x.ndim == 1 else C.reshape(copy, x.shape) for x, copy in zip(needed, copies)]
