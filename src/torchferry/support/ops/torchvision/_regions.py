"""Pooling regions of a feature map to a fixed size.

The boxes have no gradient, and only say where to read. So the host turns them into tables of
pixels and weights, and the target reads and sums the features.
"""

from typing import Any, Callable, Iterator, List, NamedTuple, Sequence, Tuple

import numpy as np

from ... import _backend as B
from ..._core import devices, dtypes
from ..._core.kernels import kernel
from ..._core.promotion import cast
from ..._ops.comparison import where
from ._operands import widened

_MOST_ELEMENTS = 2**24  # That are read in one step.
_Pair = Sequence[int]


class _Axis(NamedTuple):
    """Where the bins read along one axis."""

    needs: np.ndarray  # How many reads each box's bins need at most.
    # From some boxes and a count, to places and weights of (boxes, bins, count). -1 is no place.
    taps: Callable[[np.ndarray, int], Tuple[np.ndarray, np.ndarray]]
    counts: np.ndarray  # The samples in each bin, as (boxes, bins).


def _sampled_axis(start: Any, extent: Any, bins: int, ratio: int, size: int) -> _Axis:
    """Evenly spaced samples, each of which mixes two pixels."""
    real = start.dtype.type
    pitch = extent / real(bins)
    samples = np.full(len(start), ratio) if ratio > 0 else np.ceil(pitch).astype(np.int64)

    def taps(boxes: np.ndarray, count: int) -> Tuple[np.ndarray, np.ndarray]:
        first, step, taken = (each[boxes, None, None] for each in (start, pitch, samples))
        which = np.arange(count // 2, dtype=real)
        spot = first + np.arange(bins, dtype=real)[:, None] * step
        spot = spot + (which + real(0.5)) * step / taken.clip(1).astype(real)
        is_read = np.tile((which < taken) & (spot >= -1) & (spot <= size), 2)
        spot = spot.clip(0, size - 1)
        below = np.floor(spot)
        places = np.concatenate([below, (below + 1).clip(0, size - 1)], -1).astype(np.int64)
        return np.where(is_read, places, -1), np.concatenate([1 - (spot - below), spot - below], -1)

    return _Axis(2 * samples.clip(1), taps, samples[:, None].repeat(bins, 1))


def _whole_axis(low: Any, high: Any, extra: int, bins: int, limit: int) -> _Axis:
    """Whole pixels, between corners that are rounded away from zero."""
    start, stop = (np.trunc(x + np.copysign(0.5, x.astype(np.float64))) for x in (low, high))
    pitch = (stop - start + extra).clip(1).astype(low.dtype) / low.dtype.type(bins)
    edges = np.arange(bins + 1, dtype=low.dtype) * pitch[:, None]
    first = (np.floor(edges[:, :-1]) + start[:, None]).clip(0, limit).astype(np.int64)
    last = (np.ceil(edges[:, 1:]) + start[:, None]).clip(0, limit).astype(np.int64)

    def taps(boxes: np.ndarray, count: int) -> Tuple[np.ndarray, np.ndarray]:
        places = first[boxes, :, None] + np.arange(count)
        return np.where(places < last[boxes, :, None], places, -1), np.ones(places.shape, low.dtype)

    return _Axis((last - first).max(1).clip(1), taps, last - first)


class _Regions:
    """A feature map as one row of channels for each pixel, and the boxes to pool from it.

    If it is position-sensitive, each bin has channels of its own.
    """

    def __init__(self, x: B.Tensor, boxes: np.ndarray, bins: _Pair, is_sensitive: bool) -> None:
        self.x, self.bins, self.device = x, bins, devices.device_of(x)
        self.batch, channels, self.height, self.width = B.shape(x)
        self.maps = bins[0] * bins[1] if is_sensitive else 1
        if channels % self.maps:
            raise RuntimeError(
                "input channels must be a multiple of pooling height * pooling width"
            )
        self.channels = channels // self.maps
        self.boxes, self.images = boxes, boxes[:, 0].astype(np.int64)

    def table(self, array: np.ndarray) -> B.Tensor:
        return devices.place(B.from_numpy(np.ascontiguousarray(array)), self.device)

    def _corners(self) -> List[Tuple[Any, Any, int, int]]:
        x1, y1, x2, y2 = self.boxes[:, 1:].T
        return [(y1, y2, self.bins[0], self.height), (x1, x2, self.bins[1], self.width)]

    def sampled(self, ratio: int, least: float = -np.inf) -> List[_Axis]:
        return [
            _sampled_axis(low, (high - low).clip(least), bins, ratio, size)
            for low, high, bins, size in self._corners()
        ]

    def whole(self, extra: int, margin: int = 0) -> List[_Axis]:
        return [
            _whole_axis(low, high, extra, bins, size - margin)
            for low, high, bins, size in self._corners()
        ]

    def counts(self, axes: List[_Axis]) -> np.ndarray:
        counts = axes[0].counts[:, None, :, None] * axes[1].counts[:, None, None, :]
        return counts.astype(self.boxes.dtype)

    def rows(self, filler: float) -> B.Tensor:
        """The last row holds `filler`, and is read in place of what lies outside."""
        pixels = self.maps * self.height * self.width
        x = B.permute(B.reshape(self.x, (self.batch, self.channels, pixels)), (0, 2, 1))
        last = self.table(np.full((1, self.channels), filler, self.boxes.dtype))
        return B.concat([B.reshape(x, (self.batch * pixels, self.channels)), last], 0)

    def _batches(self, axes: List[_Axis]) -> Iterator[Tuple[np.ndarray, _Pair]]:
        """Boxes that need about as many reads go together."""
        needs = np.stack([axis.needs for axis in axes], 1)
        needs = 2 ** np.ceil(np.log2(needs)).astype(np.int64)
        for counts in sorted(set(map(tuple, needs.tolist()))):
            boxes = np.flatnonzero((needs == counts).all(1))
            most = max(_MOST_ELEMENTS // int(np.prod([*counts, *self.bins, self.channels])), 1)
            for start in range(0, len(boxes), most):
                yield boxes[start : start + most], counts

    def pooled(self, axes: List[_Axis], pool: Callable[[Any, Any], B.Tensor], empty: Any) -> Any:
        """`pool` takes rows and weights of (bins, reads), and gives (bins, channels)."""
        parts, order = [empty], [np.zeros(0, np.int64)]
        maps = np.arange(self.bins[0] * self.bins[1]).reshape(*self.bins, 1, 1) % self.maps
        for boxes, counts in self._batches(axes):
            ys, y_weights = (a[:, :, None, :, None] for a in axes[0].taps(boxes, counts[0]))
            xs, x_weights = (a[:, None, :, None, :] for a in axes[1].taps(boxes, counts[1]))
            planes = self.images[boxes].reshape(-1, 1, 1, 1, 1) * self.maps + maps
            outside = self.batch * self.maps * self.height * self.width
            rows = np.where(
                (ys < 0) | (xs < 0), outside, (planes * self.height + ys) * self.width + xs
            )
            reads = counts[0] * counts[1]
            parts.append(pool(rows.reshape(-1, reads), (y_weights * x_weights).reshape(-1, reads)))
            order.append(boxes)
        shape = (len(self.boxes), *self.bins, self.channels)
        result = B.reshape(B.concat(parts[1:] or parts, 0), shape)
        if len(parts) > 2:
            result = B.take(result, 0, self.table(np.argsort(np.concatenate(order))))
        return B.compact(B.permute(result, (0, 3, 1, 2)))

    def read(self, rows: B.Tensor, index: np.ndarray) -> B.Tensor:
        return B.reshape(B.take(rows, 0, self.table(index.ravel())), (*index.shape, self.channels))

    def averages(self, axes: List[_Axis], counts: np.ndarray) -> B.Tensor:
        rows = self.rows(0)

        def total(index: np.ndarray, weights: np.ndarray) -> B.Tensor:
            return B.reduce_sum(
                self.read(rows, index) * self.table(weights[..., None]), (1,), False
            )

        return self.pooled(axes, total, B.take_range(rows, 0, 0, 0)) / self.table(counts)

    def channel_mapping(self) -> B.Tensor:
        channels = np.arange(self.channels * self.maps, dtype=np.int32).reshape(1, -1, *self.bins)
        return self.table(channels.repeat(len(self.boxes), 0))


def _operands(
    name: str, input: B.Tensor, rois: B.Tensor, scale: float, shift: float = 0
) -> Tuple[B.Tensor, np.ndarray]:
    """The feature map, and the boxes in its pixels."""
    if B.ndim(input) != 4 or B.shape(rois)[1:] != (5,):
        raise RuntimeError(f"{name} expects an input of [N, C, H, W] and rois of [K, 5]")
    x, rois = widened(name, input, B.detach(rois))
    boxes = np.array(B.to_numpy(rois))
    if ((boxes[:, 0] < 0) | (boxes[:, 0] >= B.shape(x)[0])).any():
        raise IndexError(f"{name} got a batch index outside the batch of {B.shape(x)[0]}")
    boxes[:, 1:] = boxes[:, 1:] * boxes.dtype.type(scale) - shift
    return x, boxes


def _aligned(x: B.Tensor, boxes: np.ndarray, bins: _Pair, ratio: int, least: float) -> B.Tensor:
    regions = _Regions(x, boxes, bins, False)
    axes = regions.sampled(ratio, least)
    return regions.averages(axes, regions.counts(axes).clip(1))


@kernel
def _align_regions(x: B.Tensor, boxes: np.ndarray, bins: _Pair, ratio: int) -> B.Tensor:
    """A box counts as at least one pixel wide and high, as in the targets' own kernels."""
    return _aligned(x, boxes, bins, ratio, 1)


def roi_align(
    input: B.Tensor,
    rois: B.Tensor,
    spatial_scale: float,
    pooled_height: int,
    pooled_width: int,
    sampling_ratio: int,
    aligned: bool,
) -> B.Tensor:
    x, boxes = _operands("roi_align", input, rois, spatial_scale, 0.5 if aligned else 0)
    bins, ratio = (int(pooled_height), int(pooled_width)), max(int(sampling_ratio), 0)
    if not len(boxes) or (aligned and (boxes[:, 3:] - boxes[:, 1:3] < 1).any()):
        return cast(_aligned(x, boxes, bins, ratio, -np.inf), B.dtype(input))
    return cast(_align_regions(x, boxes, bins, ratio), B.dtype(input))


def ps_roi_align(
    input: B.Tensor,
    rois: B.Tensor,
    spatial_scale: float,
    pooled_height: int,
    pooled_width: int,
    sampling_ratio: int,
) -> Tuple[B.Tensor, B.Tensor]:
    x, boxes = _operands("ps_roi_align", input, rois, spatial_scale, 0.5)
    regions = _Regions(x, boxes, (pooled_height, pooled_width), True)
    axes = regions.sampled(sampling_ratio)
    pooled = regions.averages(axes, regions.counts(axes))
    return cast(pooled, B.dtype(input)), regions.channel_mapping()


def ps_roi_pool(
    input: B.Tensor, rois: B.Tensor, spatial_scale: float, pooled_height: int, pooled_width: int
) -> Tuple[B.Tensor, B.Tensor]:
    x, boxes = _operands("ps_roi_pool", input, rois, spatial_scale)
    regions = _Regions(x, boxes, (pooled_height, pooled_width), True)

    def averages(margin: int) -> B.Tensor:
        axes = regions.whole(0, margin)
        return regions.averages(axes, regions.counts(axes).clip(1))

    pooled = averages(1)
    if B.requires_grad(pooled):
        # torchvision leaves the last row and column out of the result, but not of the gradient.
        for_gradient = averages(0)
        pooled = B.detach(pooled) + (for_gradient - B.detach(for_gradient))
    return cast(pooled, B.dtype(input)), regions.channel_mapping()


def roi_pool(
    input: B.Tensor, rois: B.Tensor, spatial_scale: float, pooled_height: int, pooled_width: int
) -> Tuple[B.Tensor, B.Tensor]:
    """The first of equal values gets the whole gradient, and NaN is passed over."""
    x, boxes = _operands("roi_pool", input, rois, spatial_scale)
    regions = _Regions(x, boxes, (pooled_height, pooled_width), False)
    axes, channels = regions.whole(1), regions.channels
    padded = regions.rows(0)
    outside = B.shape(padded)[0] - 1
    candidates = B.detach(regions.rows(-np.inf))
    candidates = where(candidates == candidates, candidates, -np.inf)

    def best_rows(index: np.ndarray, _: np.ndarray) -> B.Tensor:
        starts = regions.table(np.arange(0, index.size, index.shape[1])[:, None])
        chosen = B.argmax(regions.read(candidates, index), 1) + starts
        found = B.take(regions.table(index.ravel()), 0, B.reshape(chosen, (len(index) * channels,)))
        return B.reshape(found, (len(index), channels))

    rows = regions.pooled(axes, best_rows, regions.table(np.zeros((0, channels), np.int64)))
    places = rows * channels + regions.table(np.arange(channels).reshape(-1, 1, 1))
    flat = B.reshape(padded, ((outside + 1) * channels,))
    pooled = B.take(flat, 0, B.reshape(places, (int(np.prod(B.shape(rows))),)))
    argmax = where(rows == outside, -1, rows % (regions.height * regions.width))
    return cast(B.reshape(pooled, B.shape(rows)), B.dtype(input)), cast(argmax, dtypes.int32)
