"""Moving blocks of pixels between the spatial axes and the channels."""

from typing import Any, Sequence

from ... import _backend as B
from ..._core.arguments import product
from ..._core.kernels import kernel
from ..._core.operations import operation
from ._shared import per_axis, with_batch, without_batch
from ._windows import Window, add_windows, read_windows, window_of


@kernel
def _image_to_columns(x: B.Tensor, window: Window) -> B.Tensor:
    batch, channels, *sizes = B.shape(x)
    positions = window.positions(sizes, window.counts(sizes))
    return B.reshape(
        read_windows(x, positions), (batch, channels * len(positions), positions.shape[1])
    )


@operation
def unfold(
    input: B.Tensor, kernel_size: Any, dilation: Any = 1, padding: Any = 0, stride: Any = 1
) -> B.Tensor:
    x, added = with_batch(input, 2, "unfold")
    window = window_of(2, kernel_size, stride, padding, dilation)
    window.counts(B.shape(x)[2:])
    return without_batch(_image_to_columns(x, window), added)


@operation
def fold(
    input: B.Tensor,
    output_size: Any,
    kernel_size: Any,
    dilation: Any = 1,
    padding: Any = 0,
    stride: Any = 1,
) -> B.Tensor:
    x, added = with_batch(input, 1, "fold")
    window = window_of(2, kernel_size, stride, padding, dilation)
    sizes = per_axis(output_size, 2, "output_size")
    positions = window.positions(sizes, window.counts(sizes))
    (batch, rows, blocks), (places, count) = B.shape(x), positions.shape
    if rows % places or blocks != count:
        raise RuntimeError(
            f"fold expects a multiple of {places} rows and {count} blocks, "
            f"but got input of size {list(B.shape(input))}"
        )
    values = B.reshape(x, (batch, rows // places, places, count))
    return without_batch(add_windows(values, positions, sizes), added)


def _regrouped(
    x: B.Tensor, split: Sequence[int], order: Sequence[int], shape: Sequence[int]
) -> Any:
    return B.reshape(B.clone(B.permute(B.reshape(x, split), order)), shape)


@operation
def pixel_shuffle(input: B.Tensor, upscale_factor: int) -> B.Tensor:
    shape, r = B.shape(input), int(upscale_factor)
    if len(shape) < 3 or r < 1 or shape[-3] % (r * r):
        raise RuntimeError(f"pixel_shuffle by {r} does not fit an input of size {list(shape)}")
    *leading, channels, height, width = shape
    channels = channels // (r * r)
    split = (product(leading) * channels, r, r, height, width)
    return _regrouped(input, split, (0, 3, 1, 4, 2), (*leading, channels, height * r, width * r))


@operation
def pixel_unshuffle(input: B.Tensor, downscale_factor: int) -> B.Tensor:
    shape, r = B.shape(input), int(downscale_factor)
    if len(shape) < 3 or r < 1 or any(isinstance(n, int) and n % r for n in shape[-2:]):
        raise RuntimeError(f"pixel_unshuffle by {r} does not fit an input of size {list(shape)}")
    *leading, channels, height, width = shape
    height, width = height // r, width // r
    split = (product(leading) * channels, height, r, width, r)
    return _regrouped(input, split, (0, 2, 4, 1, 3), (*leading, channels * r * r, height, width))


@operation
def channel_shuffle(input: B.Tensor, groups: int) -> B.Tensor:
    shape = B.shape(input)
    if len(shape) < 3 or groups < 1 or shape[1] % groups:
        raise RuntimeError(f"channel_shuffle cannot make {groups} groups of {list(shape)}")
    split = (shape[0], groups, shape[1] // groups, product(shape[2:]))
    return _regrouped(input, split, (0, 2, 1, 3), shape)


native_channel_shuffle = channel_shuffle
