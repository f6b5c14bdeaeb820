"""The gradients of a convolution, as functions."""

from typing import Any, Sequence

from .. import _backend as B
from . import functional as F
from .functional._shared import swap
from .functional._windows import window_of
from .functional.convolutions import _transposed_sizes


def _input_gradient(
    input_size: Sequence[int],
    weight: B.Tensor,
    grad_output: B.Tensor,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> B.Tensor:
    rank = B.ndim(weight) - 2
    window = window_of(rank, B.shape(weight)[2:], stride, padding, dilation)
    least = _transposed_sizes(B.shape(grad_output)[2:], window, (0,) * rank)
    extra = [size - low for size, low in zip(input_size[2:], least)]
    transposed = getattr(F, f"conv_transpose{rank}d")
    return transposed(grad_output, weight, None, stride, padding, extra, groups, dilation)


def _weight_gradient(
    input: B.Tensor,
    weight_size: Sequence[int],
    grad_output: B.Tensor,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> B.Tensor:
    """A convolution that sums over the batch, in which stride and dilation trade places."""
    batch, channels, *sizes = B.shape(input)
    grouped = B.reshape(input, (batch, groups, channels // groups, *sizes))
    samples = B.reshape(swap(grouped, 0, 2), (channels // groups, groups * batch, *sizes))
    convolve = getattr(F, f"conv{len(sizes)}d")
    result = convolve(samples, swap(grad_output, 0, 1), None, dilation, padding, stride, groups)
    return B.clone(swap(result, 0, 1)[tuple(slice(size) for size in weight_size)])


conv1d_input = conv2d_input = conv3d_input = _input_gradient
conv1d_weight = conv2d_weight = conv3d_weight = _weight_gradient
