"""The operators beneath `torch.nn.functional`, which take numbers where it takes names."""

from typing import Any, Callable, Sequence

from .. import _backend as B
from .._core.operations import operation
from ..nn import functional as F
from ..nn.functional._recurrence import Weights, step
from ..nn.functional.dropouts import _drop_channels

# By default these reduce nothing, unlike their namesakes there.
_REDUCTIONS = ("none", "mean", "sum")

adaptive_max_pool1d = F.adaptive_max_pool1d_with_indices
conv_tbc = F.conv_tbc
max_pool1d_with_indices = F.max_pool1d_with_indices
native_channel_shuffle = F.channel_shuffle


@operation(composite=True)
def alpha_dropout(input: B.Tensor, p: float, train: bool) -> B.Tensor:
    return F.alpha_dropout(input, p, train)


@operation(composite=True)
def feature_alpha_dropout(input: B.Tensor, p: float, train: bool) -> B.Tensor:
    return F.feature_alpha_dropout(input, p, train)


@operation(composite=True)
def feature_dropout(input: B.Tensor, p: float, train: bool) -> B.Tensor:
    return _drop_channels(input, p, train, False, 2)


@operation(composite=True)
def convolution(
    input: B.Tensor,
    weight: B.Tensor,
    bias: Any,
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    transposed: bool,
    output_padding: Sequence[int],
    groups: int,
) -> B.Tensor:
    rank, shared = B.ndim(weight) - 2, (input, weight, bias, stride, padding)
    if transposed:
        return getattr(F, f"conv_transpose{rank}d")(*shared, output_padding, groups, dilation)
    return getattr(F, f"conv{rank}d")(*shared, dilation, groups)


@operation(composite=True)
def instance_norm(
    input: B.Tensor,
    weight: Any,
    bias: Any,
    running_mean: Any,
    running_var: Any,
    use_input_stats: bool,
    momentum: float,
    eps: float,
    cudnn_enabled: bool,
) -> B.Tensor:
    tensors = (input, running_mean, running_var, weight, bias)
    return F.instance_norm(*tensors, use_input_stats, momentum, eps)


@operation(composite=True)
def grid_sampler(
    input: B.Tensor, grid: B.Tensor, interpolation_mode: int, padding_mode: int, align_corners: bool
) -> B.Tensor:
    mode = ("bilinear", "nearest", "bicubic")[interpolation_mode]
    padding = ("zeros", "border", "reflection")[padding_mode]
    return F.grid_sample(input, grid, mode, padding, align_corners)


grid_sampler_2d = grid_sampler
grid_sampler_3d = grid_sampler
affine_grid_generator = F.affine_grid


@operation(composite=True)
def kl_div(
    input: B.Tensor, target: B.Tensor, reduction: int = 0, *, log_target: bool = False
) -> B.Tensor:
    return F.kl_div(input, target, None, None, _REDUCTIONS[reduction], log_target)


@operation(composite=True)
def binary_cross_entropy_with_logits(
    input: B.Tensor,
    target: B.Tensor,
    weight: Any = None,
    pos_weight: Any = None,
    reduction: int = 0,
) -> B.Tensor:
    loss = F.binary_cross_entropy_with_logits
    return loss(input, target, weight, reduction=_REDUCTIONS[reduction], pos_weight=pos_weight)


def _pair_loss(name: str) -> Callable[..., B.Tensor]:
    def loss(
        input1: B.Tensor,
        input2: B.Tensor,
        target: B.Tensor,
        margin: float = 0.0,
        reduction: int = 0,
    ) -> B.Tensor:
        return getattr(F, name)(input1, input2, target, margin, reduction=_REDUCTIONS[reduction])

    return loss


cosine_embedding_loss = operation(_pair_loss("cosine_embedding_loss"), composite=True)
margin_ranking_loss = operation(_pair_loss("margin_ranking_loss"), composite=True)


def _cell(mode: str) -> Callable[..., Any]:
    def cell(
        input: B.Tensor, hx: Any, w_ih: B.Tensor, w_hh: B.Tensor, b_ih: Any = None, b_hh: Any = None
    ) -> Any:
        mapped, weights = F.linear(input, w_ih, b_ih), Weights(w_ih, w_hh, b_ih, b_hh)
        if mode == "LSTM":
            return step(mode, mapped, tuple(hx), weights)
        return step(mode, mapped, (hx,), weights)[0]

    return cell


gru_cell = operation(_cell("GRU"), composite=True)
lstm_cell = operation(_cell("LSTM"), composite=True)
rnn_relu_cell = operation(_cell("RNN_RELU"), composite=True)
rnn_tanh_cell = operation(_cell("RNN_TANH"), composite=True)
