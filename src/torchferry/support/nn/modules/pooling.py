"""Pooling layers."""

from typing import Any, Callable, Optional

from ... import _backend as B
from .. import functional as F
from ._parts import Layer
from .utils import _ntuple


class _Pool(Layer):
    _rank: int
    _function: Callable[..., Any]


class _MaxPoolNd(_Pool):
    _shown = ("kernel_size", "stride", "padding", "dilation", "ceil_mode")

    def __init__(
        self,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        dilation: Any = 1,
        return_indices: bool = False,
        ceil_mode: bool = False,
    ) -> None:
        super().__init__(kernel_size=kernel_size, padding=padding, dilation=dilation)
        self.stride = kernel_size if stride is None else stride
        self.return_indices, self.ceil_mode = return_indices, ceil_mode

    def forward(self, input: B.Tensor) -> Any:
        window = (self.kernel_size, self.stride, self.padding, self.dilation)
        return self._function(input, *window, self.ceil_mode, self.return_indices)


class _MaxUnpoolNd(_Pool):
    _shown = ("kernel_size", "stride", "padding")

    def __init__(self, kernel_size: Any, stride: Any = None, padding: Any = 0) -> None:
        each = _ntuple(self._rank)
        super().__init__(kernel_size=each(kernel_size), padding=each(padding))
        self.stride = each(kernel_size if stride is None else stride)

    def forward(self, input: B.Tensor, indices: B.Tensor, output_size: Any = None) -> B.Tensor:
        window = (self.kernel_size, self.stride, self.padding)
        return self._function(input, indices, *window, output_size)


class _AvgPoolNd(_Pool):
    _shown = ("kernel_size", "stride", "padding")

    def __init__(
        self,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: Optional[int] = None,
    ) -> None:
        super().__init__(ceil_mode=ceil_mode, count_include_pad=count_include_pad)
        window = (kernel_size, kernel_size if stride is None else stride, padding)
        # PyTorch's one-axis layer alone keeps these as tuples.
        stored: Any = map(_ntuple(1), window) if self._rank == 1 else window
        self.kernel_size, self.stride, self.padding = stored
        self.divisor_override = divisor_override

    def forward(self, input: B.Tensor) -> B.Tensor:
        window = (self.kernel_size, self.stride, self.padding, self.ceil_mode)
        return self._function(input, *window, self.count_include_pad, self.divisor_override)


class _LPPoolNd(_Pool):
    _shown = ("norm_type", "kernel_size", "stride", "ceil_mode")

    def __init__(
        self, norm_type: float, kernel_size: Any, stride: Any = None, ceil_mode: bool = False
    ) -> None:
        super().__init__(
            norm_type=norm_type, kernel_size=kernel_size, stride=stride, ceil_mode=ceil_mode
        )

    def forward(self, input: B.Tensor) -> B.Tensor:
        window = (self.kernel_size, self.stride, self.ceil_mode)
        return self._function(input, float(self.norm_type), *window)


class _AdaptiveMaxPoolNd(_Pool):
    _shown = ("output_size",)

    def __init__(self, output_size: Any, return_indices: bool = False) -> None:
        super().__init__(output_size=output_size, return_indices=return_indices)

    def forward(self, input: B.Tensor) -> Any:
        return self._function(input, self.output_size, self.return_indices)


class _AdaptiveAvgPoolNd(_Pool):
    _shown = ("output_size",)

    def __init__(self, output_size: Any) -> None:
        super().__init__(output_size=output_size)

    def forward(self, input: B.Tensor) -> B.Tensor:
        return self._function(input, self.output_size)


class _FractionalMaxPoolNd(_Pool):
    def __init__(
        self,
        kernel_size: Any,
        output_size: Any = None,
        output_ratio: Any = None,
        return_indices: bool = False,
        _random_samples: Optional[B.Tensor] = None,
    ) -> None:
        if (output_size is None) == (output_ratio is None):
            raise ValueError("exactly one of output_size and output_ratio must be specified")
        each = _ntuple(self._rank)
        super().__init__(kernel_size=each(kernel_size), return_indices=return_indices)
        self.output_size = None if output_size is None else each(output_size)
        self.output_ratio = None if output_ratio is None else each(output_ratio)
        if not all(0 < ratio < 1 for ratio in self.output_ratio or ()):
            raise ValueError(f"output_ratio must be between 0 and 1 (got {output_ratio})")
        self.register_buffer("_random_samples", _random_samples)

    def forward(self, input: B.Tensor) -> Any:
        sizes = (self.kernel_size, self.output_size, self.output_ratio)
        return self._function(input, *sizes, self.return_indices, self._random_samples)


class MaxPool1d(_MaxPoolNd):
    _rank, _function = 1, staticmethod(F.max_pool1d)


class MaxPool2d(_MaxPoolNd):
    _rank, _function = 2, staticmethod(F.max_pool2d)


class MaxPool3d(_MaxPoolNd):
    _rank, _function = 3, staticmethod(F.max_pool3d)


class MaxUnpool1d(_MaxUnpoolNd):
    _rank, _function = 1, staticmethod(F.max_unpool1d)


class MaxUnpool2d(_MaxUnpoolNd):
    _rank, _function = 2, staticmethod(F.max_unpool2d)


class MaxUnpool3d(_MaxUnpoolNd):
    _rank, _function = 3, staticmethod(F.max_unpool3d)


class AvgPool1d(_AvgPoolNd):
    _rank, _function = 1, staticmethod(F.avg_pool1d)


class AvgPool2d(_AvgPoolNd):
    _rank, _function = 2, staticmethod(F.avg_pool2d)


class AvgPool3d(_AvgPoolNd):
    _rank, _function = 3, staticmethod(F.avg_pool3d)


class LPPool1d(_LPPoolNd):
    _rank, _function = 1, staticmethod(F.lp_pool1d)


class LPPool2d(_LPPoolNd):
    _rank, _function = 2, staticmethod(F.lp_pool2d)


class LPPool3d(_LPPoolNd):
    _rank, _function = 3, staticmethod(F.lp_pool3d)


class AdaptiveMaxPool1d(_AdaptiveMaxPoolNd):
    _rank, _function = 1, staticmethod(F.adaptive_max_pool1d)


class AdaptiveMaxPool2d(_AdaptiveMaxPoolNd):
    _rank, _function = 2, staticmethod(F.adaptive_max_pool2d)


class AdaptiveMaxPool3d(_AdaptiveMaxPoolNd):
    _rank, _function = 3, staticmethod(F.adaptive_max_pool3d)


class AdaptiveAvgPool1d(_AdaptiveAvgPoolNd):
    _rank, _function = 1, staticmethod(F.adaptive_avg_pool1d)


class AdaptiveAvgPool2d(_AdaptiveAvgPoolNd):
    _rank, _function = 2, staticmethod(F.adaptive_avg_pool2d)


class AdaptiveAvgPool3d(_AdaptiveAvgPoolNd):
    _rank, _function = 3, staticmethod(F.adaptive_avg_pool3d)


class FractionalMaxPool2d(_FractionalMaxPoolNd):
    _rank, _function = 2, staticmethod(F.fractional_max_pool2d)


class FractionalMaxPool3d(_FractionalMaxPoolNd):
    _rank, _function = 3, staticmethod(F.fractional_max_pool3d)
