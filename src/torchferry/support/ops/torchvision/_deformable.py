"""A convolution whose window reads at learned offsets."""

import itertools
from typing import Any, List, Tuple

import numpy as np

from ... import _backend as B
from ..._core import devices, dtypes
from ..._core.arguments import product
from ..._core.promotion import cast
from ..._ops.comparison import where
from ._operands import widened


def _neighbours(place: B.Tensor, size: int) -> List[Tuple[B.Tensor, B.Tensor]]:
    """The two pixels around each place, with weights that are zero outside the image."""
    below = B.floor(B.detach(place))
    found = []
    for pixel, weight in ((below, 1 - (place - below)), (below + 1, place - below)):
        inside = (pixel >= 0) & (pixel < size)
        found.append((B.cast(where(inside, pixel, 0), dtypes.int64), where(inside, weight, 0)))
    return found


def _regular_places(size: int, window: int, stride: int, pad: int, dilation: int) -> np.ndarray:
    """As (window, outputs)."""
    count = (size + 2 * pad - dilation * (window - 1) - 1) // max(stride, 1) + 1
    if min(count, stride, dilation) < 1 or pad < 0:
        raise RuntimeError(
            "deform_conv2d has no output for this size, stride, padding and dilation"
        )
    return np.add.outer(np.arange(window) * dilation, np.arange(count) * stride - pad)


def deform_conv2d(
    input: B.Tensor,
    weight: B.Tensor,
    offset: B.Tensor,
    mask: B.Tensor,
    bias: B.Tensor,
    stride_h: int,
    stride_w: int,
    pad_h: int,
    pad_w: int,
    dilation_h: int,
    dilation_w: int,
    groups: int,
    offset_groups: int,
    use_mask: bool,
) -> B.Tensor:
    x, weight, offset, mask, bias = widened("deform_conv2d", input, weight, offset, mask, bias)
    batch, channels, height, width = B.shape(x)
    filters, per_group, window_h, window_w = B.shape(weight)
    ys = _regular_places(height, window_h, stride_h, pad_h, dilation_h)[:, None, :, None]
    xs = _regular_places(width, window_w, stride_w, pad_w, dilation_w)[None, :, None, :]
    window, outputs = window_h * window_w, (ys.shape[2], xs.shape[3])
    if per_group * groups != channels or filters % groups or channels % offset_groups:
        raise RuntimeError(f"{channels} channels do not fit this weight and these offset groups")
    for name, given, each in [("offset", offset, 2), ("mask", mask, 1)][: 1 + use_mask]:
        wanted = (batch, each * offset_groups * window, *outputs)
        if B.shape(given) != wanted:
            raise RuntimeError(f"{name} should be {list(wanted)}, but is {list(B.shape(given))}")

    def table(array: np.ndarray) -> B.Tensor:
        return devices.place(B.from_numpy(np.ascontiguousarray(array)), devices.device_of(x))

    maps, depth, area = batch * offset_groups, channels // offset_groups, product(outputs)
    regular = np.stack(np.broadcast_arrays(ys, xs), 2).reshape(window, 2, area)
    places = B.reshape(offset, (maps, window, 2, area)) + cast(table(regular), B.dtype(x))
    axes = [
        _neighbours(B.reshape(B.take_range(places, 2, n, n + 1), (maps, window * area)), size)
        for n, size in enumerate((height, width))
    ]
    rows = B.permute(B.reshape(x, (maps, depth, height * width)), (0, 2, 1))
    rows = B.reshape(rows, (maps * height * width, depth))
    first, count = table(np.arange(maps)[:, None] * height * width), maps * window * area
    read: Any = 0
    for (y, y_weight), (column, x_weight) in itertools.product(*axes):
        share = B.reshape(y_weight * x_weight, (count, 1))
        share = share * B.reshape(mask, (count, 1)) if use_mask else share
        read = read + B.take(rows, 0, B.reshape(first + y * width + column, (count,))) * share
    columns = B.permute(B.reshape(read, (maps, window * area, depth)), (0, 2, 1))
    result = B.matmul(
        B.reshape(weight, (1, groups, filters // groups, per_group * window)),
        B.reshape(columns, (batch, groups, per_group * window, area)),
    )
    result = B.reshape(result, (batch, filters, *outputs)) + B.reshape(bias, (filters, 1, 1))
    return cast(result, B.dtype(input))
