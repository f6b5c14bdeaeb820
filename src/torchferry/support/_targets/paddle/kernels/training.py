"""Optimizer updates in one pass over memory, and the tape's part in checkpointing."""

import contextlib
import math
from typing import Any, Callable, Iterator, List

import numpy as np
import paddle
from paddle import _C_ops as C

from ..tensors import full

# Paddle works out 1 - beta in float32, which costs a beta near 1 some of its digits.
_MAX_BETA_ERROR = 2e-5


def fused_adam(tensors: Any, step: float, options: Any) -> Any:
    parameter, first, second, grad = tensors
    betas = [float(np.float32(beta)) for beta in options.betas]
    if (
        any(x.dtype is not paddle.float32 or not x.is_contiguous() for x in tensors)
        or any(abs(a - b) > _MAX_BETA_ERROR * (1 - b) for a, b in zip(betas, options.betas))
        or not parameter._numel()
    ):
        return NotImplemented
    decay = options.weight_decay
    if decay and options.decoupled_weight_decay:
        C.scale_(parameter, 1 - options.lr * decay, 0.0, True)
    elif decay:
        grad = C.add(grad, C.scale(parameter, decay, 0.0, True))
    # The bias corrections are folded in here, in float64, and the kernel is given none.
    root = math.sqrt(1 - betas[1] ** step)
    rate = full([1], options.lr * root / (1 - betas[0] ** step), paddle.float32)
    powers = [full([1], 0, paddle.float32) for _ in betas]
    settings = (*betas, options.eps * root, False, 1000, False, False, False)
    C.adam_(parameter, grad, rate, first, second, None, *powers, None, None, *settings)
    return True


_open_hooks: List[Any] = []


def _use_innermost_hooks() -> None:
    paddle.base.core.eager.reset_saved_tensors_hooks()
    if _open_hooks:
        with paddle.enable_grad():  # Otherwise Paddle drops the request.
            paddle.base.core.eager.register_saved_tensors_hooks(*_open_hooks[-1])


@contextlib.contextmanager
def saved_tensor_hooks(pack: Callable[..., Any], unpack: Callable[..., Any]) -> Iterator[None]:
    """Paddle's own context forgets the one around it."""
    _open_hooks.append((pack, unpack))
    _use_innermost_hooks()
    try:
        yield
    finally:
        _open_hooks.pop()
        _use_innermost_hooks()
