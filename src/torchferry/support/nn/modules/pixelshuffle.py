"""Layers that trade channels for resolution."""

from ... import _backend as B
from .. import functional as F
from ._parts import Layer


class PixelShuffle(Layer):
    _shown = ("upscale_factor",)

    def __init__(self, upscale_factor: int) -> None:
        super().__init__(upscale_factor=upscale_factor)

    def forward(self, input: B.Tensor) -> B.Tensor:
        return F.pixel_shuffle(input, self.upscale_factor)


class PixelUnshuffle(Layer):
    _shown = ("downscale_factor",)

    def __init__(self, downscale_factor: int) -> None:
        super().__init__(downscale_factor=downscale_factor)

    def forward(self, input: B.Tensor) -> B.Tensor:
        return F.pixel_unshuffle(input, self.downscale_factor)
