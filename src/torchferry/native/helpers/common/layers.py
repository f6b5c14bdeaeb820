"""Layers with weights, under PyTorch's names."""

import math
from typing import Any

from torchferry.native.helpers.common.initialisers import uniform_parameter
from torchferry.native.helpers.common.target import (
    Layer,
    Parameter,
    Tensor,
    detached,
    dropout,
    either,
    softmax_along,
)


class Bilinear(Layer):
    def __init__(self, in1_features: int, in2_features: int, out_features: int, bias: bool = True):
        super().__init__()
        self.weight = uniform_parameter((out_features, in1_features, in2_features), in1_features)
        self.bias = uniform_parameter((out_features,), in1_features) if bias else None

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        pairs = (x.unsqueeze(-1) * y.unsqueeze(-2)).reshape((*x.shape[:-1], -1))
        result = pairs @ self.weight.reshape((self.weight.shape[0], -1)).T
        return result if self.bias is None else result + self.bias


class PaddedEmbedding(Layer):
    """The row `padding_idx` starts at zero and gets no gradient, but is read like any other."""

    def __init__(self, count: int, width: int, padding_idx: int | None) -> None:
        super().__init__()
        table = either.randn((count, width))
        self.padding_idx = -1 if padding_idx is None else padding_idx % count
        is_learned = (either.arange(count) != self.padding_idx).astype(table.dtype)
        self.weight = Parameter(table * is_learned.unsqueeze(1))

    def forward(self, indices: Tensor) -> Tensor:
        rows = either.gather(self.weight, indices.reshape((-1,)), 0).reshape((*indices.shape, -1))
        return either.where((indices == self.padding_idx).unsqueeze(-1), detached(rows), rows)


class RecurrentCell(Layer):
    def __init__(self, input_size: int, hidden_size: int, gates: int) -> None:
        super().__init__()
        self.input_size, self.hidden_size = input_size, hidden_size
        self.weight_ih = uniform_parameter((gates * hidden_size, input_size), hidden_size)
        self.weight_hh = uniform_parameter((gates * hidden_size, hidden_size), hidden_size)
        self.bias_ih = uniform_parameter((gates * hidden_size,), hidden_size)
        self.bias_hh = uniform_parameter((gates * hidden_size,), hidden_size)

    def blank(self, x: Tensor) -> Tensor:
        return either.zeros((*x.shape[:-1], self.hidden_size), x.dtype)

    def project(self, x: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
        return x @ self.weight_ih.T + self.bias_ih, hidden @ self.weight_hh.T + self.bias_hh


class LSTMCell(RecurrentCell):
    """Returns the new state alone, which starts at zero."""

    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__(input_size, hidden_size, gates=4)

    def forward(self, x: Tensor, hx: Any = None) -> tuple[Tensor, Tensor]:
        hidden, cell = (self.blank(x), self.blank(x)) if hx is None else hx
        from_input, from_state = self.project(x, hidden)
        take, keep, new, show = either.chunk(from_input + from_state, 4, -1)
        cell = keep.sigmoid() * cell + take.sigmoid() * new.tanh()
        return show.sigmoid() * cell.tanh(), cell


class GRUCell(RecurrentCell):
    """Returns the new state alone, which starts at zero."""

    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__(input_size, hidden_size, gates=3)

    def forward(self, x: Tensor, hx: Any = None) -> Tensor:
        hidden = self.blank(x) if hx is None else hx
        ours, theirs = (either.chunk(each, 3, -1) for each in self.project(x, hidden))
        reset, keep = (ours[0] + theirs[0]).sigmoid(), (ours[1] + theirs[1]).sigmoid()
        return (1 - keep) * (ours[2] + reset * theirs[2]).tanh() + keep * hidden


def attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Any = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
) -> Tensor:
    """Over the last two axes. A boolean mask is true where attention is allowed."""
    scores = query @ key.swapaxes(-1, -2) * (query.shape[-1] ** -0.5 if scale is None else scale)
    if is_causal:
        attn_mask = either.arange(query.shape[-2]).unsqueeze(1) >= either.arange(key.shape[-2])
    if attn_mask is not None and not attn_mask.is_floating_point():
        attn_mask = either.zeros(attn_mask.shape, scores.dtype).masked_fill(~attn_mask, -math.inf)
    weights = softmax_along(scores if attn_mask is None else scores + attn_mask, -1)
    return (dropout(weights, dropout_p) if dropout_p else weights) @ value


def batched(run: Any, inputs: Tensor, state: Any, batch_axis: int) -> tuple[Tensor, Any]:
    """Runs a recurrent layer. PyTorch's also take a single sequence, with no batch axis."""
    if inputs.ndim == 3:
        return run(inputs, state)

    def each(change: Any, value: Any) -> Any:
        return change(value) if isinstance(value, Tensor) else value and tuple(map(change, value))

    outputs, state = run(inputs.unsqueeze(batch_axis), each(lambda x: x.unsqueeze(1), state))
    return outputs.squeeze(batch_axis), each(lambda x: x.squeeze(1), state)


class Loss(Layer):
    """The base of PyTorch's losses, which only stores the options."""

    def __init__(
        self, size_average: Any = None, reduce: Any = None, reduction: str = "mean"
    ) -> None:
        super().__init__()
        if size_average is not None or reduce is not None:
            reduction = "none" if reduce is False else "sum" if size_average is False else "mean"
        self.reduction = reduction


class WeightedLoss(Loss):
    def __init__(self, weight: Any = None, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.register_buffer("weight", weight)
