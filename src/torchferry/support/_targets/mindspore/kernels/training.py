"""Optimizer updates in one pass over memory, and the tape's part in checkpointing."""

from typing import Any, Callable

import mindspore as ms

from ..launching import op
from ..tensors import compact
from ._guards import for_writing


def fused_adam(written: Any, grad: Any, rate: float, betas: Any, eps: float, shrink: float) -> Any:
    written = for_writing(*written)
    if written is None:
        return NotImplemented
    op("AdamWeightDecay")(*written, float(rate), *betas, float(eps), shrink / rate, compact(grad))
    return True


def fused_sgd(parameter: Any, velocity: Any, grad: Any, options: Any) -> Any:
    # The kernel takes `use_nesterov`, and ignores it.
    written = None if velocity is None or options.nesterov else for_writing(parameter, velocity)
    if written is None:
        return NotImplemented
    grad = grad + parameter * options.weight_decay if options.weight_decay else compact(grad)
    op("ApplyMomentum")(*written, float(options.lr), grad, float(options.momentum))
    return True


def saved_tensor_hooks(pack: Callable[..., Any], unpack: Callable[..., Any]) -> Any:
    return ms.saved_tensors_hooks(pack, unpack)
