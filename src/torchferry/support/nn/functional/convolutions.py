"""Convolution and its transpose, over one, two or three axes."""

from typing import Any, Callable, Optional, Tuple

from ... import _backend as B
from ..._core.arguments import product
from ..._core.kernels import kernel
from ..._core.operations import operation
from ..._core.promotion import computed_in_float32
from ._shared import per_axis, per_channel, swap, with_batch, without_batch
from ._windows import Window, add_windows, read_windows, window_of
from .padding import _pad_constant


def _check_dtypes(x: B.Tensor, weight: B.Tensor) -> None:
    if B.dtype(x) is not B.dtype(weight):
        raise RuntimeError(f"Input type {B.dtype(x)} and weight type {B.dtype(weight)} differ")


@kernel
@computed_in_float32
def _convolve(x: B.Tensor, weight: B.Tensor, window: Window, groups: int) -> B.Tensor:
    _check_dtypes(x, weight)
    batch, channels, *sizes = B.shape(x)
    outputs, counts = B.shape(weight)[0], window.counts(sizes)
    depth = channels // groups * product(window.size)
    columns = read_windows(x, window.positions(sizes, counts))
    result = B.matmul(
        B.reshape(weight, (1, groups, outputs // groups, depth)),
        B.reshape(columns, (batch, groups, depth, product(counts))),
    )
    return B.reshape(result, (batch, outputs, *counts))


@kernel
@computed_in_float32
def _convolve_transposed(
    x: B.Tensor, weight: B.Tensor, window: Window, groups: int, extra: Tuple[int, ...]
) -> B.Tensor:
    _check_dtypes(x, weight)
    batch, channels, *counts = B.shape(x)
    outputs, places = B.shape(weight)[1], product(window.size)
    columns = B.matmul(
        swap(B.reshape(weight, (1, groups, channels // groups, outputs * places)), 2, 3),
        B.reshape(x, (batch, groups, channels // groups, product(counts))),
    )
    columns = B.reshape(columns, (batch, groups * outputs, places, product(counts)))
    sizes = _transposed_sizes(counts, window, extra)
    return add_windows(columns, window.positions(sizes, counts), sizes)


def _transposed_sizes(counts: Any, window: Window, extra: Tuple[int, ...]) -> Tuple[int, ...]:
    axes = zip(counts, window.stride, window.padding, window.spans(), extra)
    return tuple(
        (count - 1) * step - 2 * pad + span + more for count, step, pad, span, more in axes
    )


def _check_weight(x: B.Tensor, weight: B.Tensor, groups: int, transposed: bool) -> None:
    shape, channels = B.shape(weight), B.shape(x)[1]
    if len(shape) != B.ndim(x) or groups < 1 or shape[0] % groups:
        raise RuntimeError(
            f"Given groups={groups}, a weight of size {list(shape)} does not fit "
            f"an input of size {list(B.shape(x))}"
        )
    wanted = shape[0] if transposed else shape[1] * groups
    if isinstance(channels, int) and channels != wanted:
        raise RuntimeError(
            f"Given groups={groups}, weight of size {list(shape)}, expected input"
            f"{list(B.shape(x))} to have {wanted} channels, but got {channels} channels instead"
        )


@kernel
def _add_channel_bias(x: B.Tensor, bias: B.Tensor) -> B.Tensor:
    return x + per_channel(bias, B.ndim(x))


def _biased(x: B.Tensor, bias: Optional[B.Tensor]) -> B.Tensor:
    if bias is None:
        return x
    if B.shape(bias) != B.shape(x)[1:2]:
        raise RuntimeError(f"expected a bias of size [{B.shape(x)[1]}], not {list(B.shape(bias))}")
    return _add_channel_bias(x, bias)


def _pad_to_same(x: B.Tensor, window: Window) -> Tuple[B.Tensor, Window]:
    if max(window.stride) != 1:
        raise RuntimeError("padding='same' is not supported for strided convolutions")
    totals = [span - 1 for span in window.spans()]
    if any(total % 2 for total in totals):
        x = _pad_constant(x, [(0, 0), (0, 0), *((0, total % 2) for total in totals)], 0.0)
    return x, window._replace(padding=tuple(total // 2 for total in totals))


def _convolution_over(rank: int) -> Callable[..., B.Tensor]:
    api = f"conv{rank}d"

    def convolution(
        input: B.Tensor,
        weight: B.Tensor,
        bias: Optional[B.Tensor] = None,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
    ) -> B.Tensor:
        x, added = with_batch(input, rank, api)
        groups = int(groups)
        _check_weight(x, weight, groups, False)
        named = padding if isinstance(padding, str) else None
        window = window_of(rank, B.shape(weight)[2:], stride, 0 if named else padding, dilation)
        if named == "same":
            x, window = _pad_to_same(x, window)
        elif named not in (None, "valid"):
            raise RuntimeError(f"Invalid padding string: {padding!r}")
        window.counts(B.shape(x)[2:])
        return without_batch(_biased(_convolve(x, weight, window, groups), bias), added)

    return convolution


def _transposed_over(rank: int) -> Callable[..., B.Tensor]:
    api = f"conv_transpose{rank}d"

    def transposed(
        input: B.Tensor,
        weight: B.Tensor,
        bias: Optional[B.Tensor] = None,
        stride: Any = 1,
        padding: Any = 0,
        output_padding: Any = 0,
        groups: int = 1,
        dilation: Any = 1,
    ) -> B.Tensor:
        x, added = with_batch(input, rank, api)
        groups = int(groups)
        _check_weight(x, weight, groups, True)
        window = window_of(rank, B.shape(weight)[2:], stride, padding, dilation)
        extra = per_axis(output_padding, rank, "output_padding")
        if any(not 0 <= e < max(s, d) for e, s, d in zip(extra, window.stride, window.dilation)):
            raise RuntimeError("output padding must be smaller than either stride or dilation")
        if any(size < 1 for size in _transposed_sizes(B.shape(x)[2:], window, extra)):
            raise RuntimeError(f"{api}: padding {list(window.padding)} leaves no output")
        result = _convolve_transposed(x, weight, window, groups, extra)
        return without_batch(_biased(result, bias), added)

    return transposed


conv1d = operation(_convolution_over(1), autocast="lower")
conv2d = operation(_convolution_over(2), autocast="lower")
conv3d = operation(_convolution_over(3), autocast="lower")
conv_transpose1d = operation(_transposed_over(1), autocast="lower")
conv_transpose2d = operation(_transposed_over(2), autocast="lower")
conv_transpose3d = operation(_transposed_over(3), autocast="lower")


@operation(autocast="lower")
def conv_tbc(input: B.Tensor, weight: B.Tensor, bias: B.Tensor, pad: int = 0) -> B.Tensor:
    result = conv1d(B.permute(input, (1, 2, 0)), B.permute(weight, (2, 1, 0)), bias, 1, pad)
    return B.compact(B.permute(result, (2, 0, 1)))
