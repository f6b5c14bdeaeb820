"""Resizing layers."""

from typing import Any, Optional

from ... import _backend as B
from .. import functional as F
from ._parts import Layer


class Upsample(Layer):
    def __init__(
        self,
        size: Any = None,
        scale_factor: Any = None,
        mode: str = "nearest",
        align_corners: Optional[bool] = None,
        recompute_scale_factor: Optional[bool] = None,
    ) -> None:
        super().__init__(
            name=type(self).__name__, size=size, mode=mode, align_corners=align_corners
        )
        self.recompute_scale_factor = recompute_scale_factor
        self.scale_factor: Any = float(scale_factor) if _is_number(scale_factor) else None
        if isinstance(scale_factor, (tuple, list)):
            self.scale_factor = tuple(map(float, scale_factor))

    def forward(self, input: B.Tensor) -> B.Tensor:
        settings = (self.mode, self.align_corners, self.recompute_scale_factor)
        return F.interpolate(input, self.size, self.scale_factor, *settings)

    def extra_repr(self) -> str:
        name = "size" if self.scale_factor is None else "scale_factor"
        return f"{name}={getattr(self, name)!r}, mode={self.mode!r}"


def _is_number(scale: Any) -> bool:
    return not isinstance(scale, (tuple, list)) and bool(scale)


class UpsamplingNearest2d(Upsample):
    def __init__(self, size: Any = None, scale_factor: Any = None) -> None:
        super().__init__(size, scale_factor, "nearest")


class UpsamplingBilinear2d(Upsample):
    def __init__(self, size: Any = None, scale_factor: Any = None) -> None:
        super().__init__(size, scale_factor, "bilinear", True)
