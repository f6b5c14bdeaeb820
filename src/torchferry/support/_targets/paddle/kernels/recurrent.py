"""Paddle's kernel for a whole recurrent layer."""

from typing import Any, Sequence

import paddle
from paddle import _C_ops as C

from ..tensors import compact, full
from ._ties import separate_steps, tied

# The exponential of twice this is still a float32.
_LARGEST_GATE_INPUT = 40.0


def _may_overflow(x: Any, state: Any, directions: Sequence[Any]) -> bool:
    """The gradient of Paddle's GRU is NaN where a gate's exponential overflows."""
    with paddle.no_grad():
        # Each state lies between the last one and a tanh.
        largest_state = max(1.0, float(paddle.max(paddle.abs(state))))
        for each in directions:
            from_input = paddle.abs(C.matmul(x, each.weight_ih, False, True) + each.bias_ih)
            from_state = paddle.sum(paddle.abs(each.weight_hh), 1) * largest_state
            bound = from_input + (from_state + paddle.abs(each.bias_hh))
            if float(paddle.max(bound)) > _LARGEST_GATE_INPUT:
                return True
    return False


def recurrent_layer(
    x: Any, initial: Sequence[Any], directions: Sequence[Any], mode: str, batch_sizes: Any
) -> Any:
    first = directions[0]
    if batch_sizes is not None or first.weight_hr is not None or first.bias_ih is None:
        return NotImplemented
    # Paddle lists every matrix before every bias.
    weights = [each for part in (slice(0, 2), slice(2, 4)) for d in directions for each in d[part]]
    tensors = (x, *initial, *weights)
    if 0 in x.shape or any(each.dtype is not paddle.float32 for each in tensors):
        return NotImplemented
    recorded = paddle.is_grad_enabled() and not all(each.stop_gradient for each in tensors)
    is_trained_gru = mode == "GRU" and recorded and paddle.in_dynamic_mode()
    if is_trained_gru and _may_overflow(x, initial[0], directions):
        return NotImplemented
    # Its backward pass writes a gradient for every weight.
    weights = list(tied(weights, [x, *initial]))
    sizes = (x.shape[2], first.weight_hh.shape[1], 1)
    output, _, final = C.rnn(
        compact(x),
        [compact(part) for part in initial],
        weights,
        None,
        full((), 0, paddle.uint8, x),
        0.0,
        len(directions) == 2,
        *sizes,
        mode,
        0,
        not recorded,
    )
    output, *final = separate_steps([output, *final])
    return output, tuple(final)
