"""Overlaps between boxes."""

import math
from typing import Any, List, Tuple

import numpy as np

from ... import _backend as B
from ..._core import devices, dtypes
from ..._core.promotion import cast
from ..._ops.comparison import where
from ..._ops.sorting import argsort
from ._operands import widened

_BLOCK = 256


def _smaller(x: B.Tensor, y: B.Tensor) -> B.Tensor:
    return where(y < x, y, x)


def _larger(x: B.Tensor, y: B.Tensor) -> B.Tensor:
    return where(x < y, y, x)


def _columns(boxes: B.Tensor, shape: Tuple[int, int]) -> List[B.Tensor]:
    return [B.reshape(B.take_range(boxes, 1, n, n + 1), shape) for n in range(B.shape(boxes)[1])]


def _overlaps(first: B.Tensor, second: B.Tensor) -> B.Tensor:
    a, b = _columns(first, (B.shape(first)[0], 1)), _columns(second, (1, B.shape(second)[0]))
    width, height = (_smaller(a[n + 2], b[n + 2]) - _larger(a[n], b[n]) for n in (0, 1))
    shared = where((width > 0) & (height > 0), width * height, 0)
    return shared / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared)


def nms(dets: B.Tensor, scores: B.Tensor, iou_threshold: float) -> B.Tensor:
    """The target finds the overlaps, a block at a time, and the host walks through them."""
    if B.shape(dets)[1:] != (4,) or B.shape(scores) != B.shape(dets)[:1]:
        shapes = f"{list(B.shape(dets))} and {list(B.shape(scores))}"
        raise RuntimeError(f"nms expects boxes of [N, 4] and scores of [N], but got {shapes}")
    dets, scores = map(B.detach, widened("nms", dets, scores))
    device = devices.device_of(dets)
    # torchvision compares in float64, which is to compare with the threshold rounded down.
    real = dtypes.to_numpy(B.dtype(dets)).type
    limit = real(iou_threshold)
    limit = limit if float(limit) <= iou_threshold else np.nextafter(limit, real(-np.inf))
    waiting = B.to_numpy(argsort(scores, dim=0, descending=True, stable=True))
    kept = []
    while len(waiting):
        boxes = B.take(dets, 0, devices.place(B.from_numpy(waiting), device))
        count = min(_BLOCK, len(waiting))
        clashes = B.to_numpy(_overlaps(B.take_range(boxes, 0, 0, count), boxes) > float(limit))
        dropped = np.zeros(len(waiting), bool)
        for row in range(count):
            if not dropped[row]:
                kept.append(waiting[row])
                dropped |= clashes[row]
        waiting = waiting[count:][~dropped[count:]]
    return devices.place(B.from_numpy(np.array(kept, np.int64)), device)


def _within(x: B.Tensor, limit: B.Tensor) -> B.Tensor:
    return _smaller(_larger(x, -limit), limit)


def _area_under(start: Any, stop: Any, half_width: B.Tensor, half_height: B.Tensor) -> B.Tensor:
    """The integral of y dx along an edge, with both held inside a box that is centred on zero."""
    run, rise = stop[0] - start[0], stop[1] - start[1]
    left, right = _within(start[0], half_width), _within(stop[0], half_width)
    ends = [start[1] + rise * ((x - start[0]) / where(run == 0, 1, run)) for x in (left, right)]
    low, high = _smaller(*ends), _larger(*ends)
    bottom, top = _within(low, half_height), _within(high, half_height)
    below = _smaller(high, -half_height) - _smaller(low, -half_height)
    above = _larger(high, half_height) - _larger(low, half_height)
    span = below + (top - bottom) + above
    total = (above - below) * half_height + (top - bottom) * (top + bottom) / 2
    return (right - left) * where(span == 0, top, total / where(span == 0, 1, span))


def box_iou_rotated(boxes1: B.Tensor, boxes2: B.Tensor) -> B.Tensor:
    """Each second box is turned into the first one's frame, where its outline is integrated."""
    if B.shape(boxes1)[1:] != (5,) or B.shape(boxes2)[1:] != (5,):
        raise RuntimeError("box_iou_rotated expects boxes of [N, 5] and [M, 5]")
    boxes1, boxes2 = map(B.detach, widened("box_iou_rotated", boxes1, boxes2))
    x1, y1, w1, h1, degrees1 = _columns(boxes1, (B.shape(boxes1)[0], 1))
    x2, y2, w2, h2, degrees2 = _columns(boxes2, (1, B.shape(boxes2)[0]))
    angle, turn = degrees1 * (math.pi / 180), (degrees2 - degrees1) * (math.pi / 180)
    x = (x2 - x1) * B.cos(angle) - (y2 - y1) * B.sin(angle)
    y = (x2 - x1) * B.sin(angle) + (y2 - y1) * B.cos(angle)
    cos, sin = B.cos(turn), B.sin(turn)
    corners = [
        (x + across * w2 * cos + down * h2 * sin, y - across * w2 * sin + down * h2 * cos)
        for across, down in ((-0.5, 0.5), (0.5, 0.5), (0.5, -0.5), (-0.5, -0.5))
    ]
    under = [_area_under(corners[n - 1], corners[n], w1 / 2, h1 / 2) for n in range(4)]
    shared = B.absolute(sum(under[1:], under[0]))
    is_empty = (w1 * h1 < 1e-14) | (w2 * h2 < 1e-14)
    return cast(where(is_empty, 0, shared / (w1 * h1 + w2 * h2 - shared)), dtypes.float32)
