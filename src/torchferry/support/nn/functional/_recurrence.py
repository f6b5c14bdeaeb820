"""The steps of recurrent layers. A state is a tuple: the output, and for an LSTM its cell."""

from typing import Any, List, NamedTuple, Optional, Sequence, Tuple

from ... import _backend as B
from ..._core.kernels import kernel
from ..._ops.joining import stack
from ..._ops.pointwise import sigmoid
from ..._ops.slicing import _split_sections, unbind
from .activations import relu
from .dense import linear

State = Tuple[B.Tensor, ...]
GATES = {"LSTM": 4, "GRU": 3, "RNN_TANH": 1, "RNN_RELU": 1}


class Weights(NamedTuple):
    weight_ih: B.Tensor
    weight_hh: B.Tensor
    bias_ih: Optional[B.Tensor] = None
    bias_hh: Optional[B.Tensor] = None
    weight_hr: Optional[B.Tensor] = None


def _gates(x: B.Tensor, count: int) -> Sequence[B.Tensor]:
    return _split_sections(x, [B.shape(x)[1] // count] * count, 1)


def step(mode: str, from_input: B.Tensor, state: State, weights: Weights) -> State:
    """`from_input` is the input after its own linear map."""
    from_state = linear(state[0], weights.weight_hh, weights.bias_hh)
    if mode == "LSTM":
        admit, keep, candidate, reveal = _gates(from_input + from_state, 4)
        cell = sigmoid(keep) * state[1] + sigmoid(admit) * B.tanh(candidate)
        output = sigmoid(reveal) * B.tanh(cell)
        return output if weights.weight_hr is None else linear(output, weights.weight_hr), cell
    if mode == "GRU":
        outer, inner = _gates(from_input, 3), _gates(from_state, 3)
        candidate = B.tanh(outer[2] + sigmoid(outer[0] + inner[0]) * inner[2])
        return ((state[0] - candidate) * sigmoid(outer[1] + inner[1]) + candidate,)
    return ((relu if mode == "RNN_RELU" else B.tanh)(from_input + from_state),)


def _scan(
    mode: str, inputs: Sequence[B.Tensor], state: State, weights: Weights
) -> Tuple[List[B.Tensor], State]:
    outputs = []
    for x in inputs:
        rows, batch = B.shape(x)[0], B.shape(state[0])[0]
        if rows == batch:
            moved = state = step(mode, x, state, weights)
        else:  # In a packed batch, the sequences that have no such step wait.
            moved = step(mode, x, tuple(B.take_range(s, 0, 0, rows) for s in state), weights)
            waiting = (B.take_range(s, 0, rows, batch) for s in state)
            state = tuple(B.concat(parts, 0) for parts in zip(moved, waiting))
        outputs.append(moved[0])
    return outputs, state


@kernel
def recurrent_layer(
    x: B.Tensor,
    initial: State,
    directions: Sequence[Weights],
    mode: str,
    batch_sizes: Optional[Sequence[int]],
) -> Tuple[B.Tensor, State]:
    """One layer. `x` is (steps, batch, features), or packed; states have the directions first."""
    outputs: List[Any] = []
    finals = []
    for number, weights in enumerate(directions):
        mapped, order = linear(x, weights.weight_ih, weights.bias_ih), -1 if number else 1
        inputs = unbind(mapped) if batch_sizes is None else _split_sections(mapped, batch_sizes, 0)
        steps, final = _scan(mode, inputs[::order], tuple(s[number] for s in initial), weights)
        outputs.append(
            stack(steps[::order]) if batch_sizes is None else B.concat(steps[::order], 0)
        )
        finals.append(final)
    return B.concat(outputs, B.ndim(x) - 1), tuple(stack(parts) for parts in zip(*finals))
