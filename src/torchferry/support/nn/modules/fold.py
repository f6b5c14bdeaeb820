"""Layers that cut an image into blocks, and add blocks up to an image."""

from typing import Any

from ... import _backend as B
from .. import functional as F
from ._parts import Layer


class Fold(Layer):
    _shown = ("output_size", "kernel_size", "dilation", "padding", "stride")

    def __init__(
        self,
        output_size: Any,
        kernel_size: Any,
        dilation: Any = 1,
        padding: Any = 0,
        stride: Any = 1,
    ) -> None:
        super().__init__(kernel_size=kernel_size, dilation=dilation, padding=padding, stride=stride)
        self.output_size = output_size

    def forward(self, input: B.Tensor) -> B.Tensor:
        window = (self.kernel_size, self.dilation, self.padding, self.stride)
        return F.fold(input, self.output_size, *window)


class Unfold(Layer):
    _shown = Fold._shown[1:]

    def __init__(
        self, kernel_size: Any, dilation: Any = 1, padding: Any = 0, stride: Any = 1
    ) -> None:
        super().__init__(kernel_size=kernel_size, dilation=dilation, padding=padding, stride=stride)

    def forward(self, input: B.Tensor) -> B.Tensor:
        return F.unfold(input, self.kernel_size, self.dilation, self.padding, self.stride)
