"""Pooling boxes from a feature map."""

from typing import Any, Sequence

import numpy as np
import paddle
from paddle import _C_ops as C

from .neural import _on_floats


@_on_floats("roi_align")
def align_regions(x: Any, boxes: np.ndarray, bins: Sequence[int], ratio: int) -> Any:
    """Paddle takes the boxes image by image."""
    images = boxes[:, 0].astype(np.int64)
    order = np.argsort(images, kind="stable")
    counts = np.bincount(images, minlength=x.shape[0]).astype(np.int32)
    corners, counts = (paddle.to_tensor(a, place=x.place) for a in (boxes[order, 1:], counts))
    pooled = C.roi_align(x, corners, counts, bins[0], bins[1], 1.0, ratio or -1, False)
    if (images[:-1] <= images[1:]).all():
        return pooled
    return C.index_select(pooled, paddle.to_tensor(np.argsort(order), place=x.place), 0)
