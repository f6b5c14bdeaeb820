"""Convolution layers."""

from typing import Any, Callable, List, Optional, Sequence, Tuple

from ... import _backend as B
from ..._core.devices import device_of
from .. import functional as F
from ..parameter import UninitializedParameter
from ._parts import listed, new_parameter, unusual
from .lazy import LazyModuleMixin
from .linear import _reset_by_fan_in
from .module import Module
from .utils import _ntuple, _pair, _reverse_repeat_tuple, _single, _triple  # noqa: F401


def _check_groups(groups: int, **channels: int) -> None:
    if groups <= 0:
        raise ValueError("groups must be a positive integer")
    for name, count in channels.items():
        if count % groups:
            raise ValueError(f"{name} must be divisible by groups")


def _weight_shape(layer: Any) -> Tuple[int, ...]:
    first, second = (layer.in_channels, layer.out_channels)[:: 1 if layer.transposed else -1]
    return (first, second // layer.groups, *layer.kernel_size)


def _margins(layer: Any) -> Sequence[int]:
    """The layer's padding, as `F.pad` takes it."""
    if not isinstance(layer.padding, str):
        return _reverse_repeat_tuple(layer.padding, 2)
    if layer.padding not in ("same", "valid"):
        raise ValueError(f"Invalid padding string {layer.padding!r}, should be 'valid' or 'same'")
    if layer.padding == "valid":
        return [0, 0] * len(layer.kernel_size)
    if any(step != 1 for step in layer.stride):
        raise ValueError("padding='same' is not supported for strided convolutions")
    totals = [step * (size - 1) for step, size in zip(layer.dilation, layer.kernel_size)]
    return [half for total in totals[::-1] for half in (total // 2, total - total // 2)]


class _ConvNd(Module):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Tuple[int, ...],
        stride: Tuple[int, ...],
        padding: Any,
        dilation: Tuple[int, ...],
        transposed: bool,
        output_padding: Tuple[int, ...],
        groups: int,
        bias: bool,
        padding_mode: str,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        _check_groups(groups, in_channels=in_channels, out_channels=out_channels)
        if padding_mode not in ("zeros", "reflect", "replicate", "circular"):
            raise ValueError(
                "padding_mode must be one of 'zeros', 'reflect', 'replicate' or 'circular', "
                f"but got padding_mode={padding_mode!r}"
            )
        self.in_channels, self.out_channels, self.groups = in_channels, out_channels, groups
        self.kernel_size, self.stride, self.dilation = kernel_size, stride, dilation
        self.padding, self.padding_mode = padding, padding_mode
        self.transposed, self.output_padding = transposed, output_padding
        self._reversed_padding_repeated_twice = _margins(self)
        self.weight = new_parameter(_weight_shape(self), device, dtype)
        self.register_parameter("bias", new_parameter((out_channels,), device, dtype, bias))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        _reset_by_fan_in(self.weight, self.bias)

    def extra_repr(self) -> str:
        changed = unusual(
            self,
            padding=(0,) * len(self.padding),
            dilation=(1,) * len(self.dilation),
            output_padding=(0,) * len(self.output_padding),
            groups=1,
        )
        return (
            f"{self.in_channels}, {self.out_channels}, {listed(self, 'kernel_size', 'stride')}"
            f"{changed}{', bias=False' * (self.bias is None)}{unusual(self, padding_mode='zeros')}"
        )


class _Convolution(_ConvNd):
    _rank: int
    _function: Callable[..., B.Tensor]

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        each = _ntuple(self._rank)
        padding = padding if isinstance(padding, str) else each(padding)
        window = (each(kernel_size), each(stride), padding, each(dilation), False, each(0))
        super().__init__(
            in_channels, out_channels, *window, groups, bias, padding_mode, device, dtype
        )

    def _conv_forward(self, input: B.Tensor, weight: B.Tensor, bias: Any) -> B.Tensor:
        padding = self.padding
        if self.padding_mode != "zeros":
            input = F.pad(input, self._reversed_padding_repeated_twice, self.padding_mode)
            padding = 0
        return self._function(input, weight, bias, self.stride, padding, self.dilation, self.groups)

    def forward(self, input: B.Tensor) -> B.Tensor:
        return self._conv_forward(input, self.weight, self.bias)


class Conv1d(_Convolution):
    _rank, _function = 1, staticmethod(F.conv1d)


class Conv2d(_Convolution):
    _rank, _function = 2, staticmethod(F.conv2d)


class Conv3d(_Convolution):
    _rank, _function = 3, staticmethod(F.conv3d)


class _ConvTransposeNd(_ConvNd):
    def _output_padding(
        self,
        input: B.Tensor,
        output_size: Optional[Sequence[int]],
        stride: Sequence[int],
        padding: Sequence[int],
        kernel_size: Sequence[int],
        num_spatial_dims: int,
        dilation: Optional[Sequence[int]] = None,
    ) -> Sequence[int]:
        if output_size is None:
            return _single(self.output_padding)
        if len(output_size) not in (num_spatial_dims, B.ndim(input)):
            raise ValueError(
                f"output_size must have {num_spatial_dims} or {B.ndim(input)} elements "
                f"(got {len(output_size)})"
            )
        extra: List[int] = []
        for axis in range(-num_spatial_dims, 0):
            span = (dilation[axis] if dilation else 1) * (kernel_size[axis] - 1) + 1
            least = (B.shape(input)[axis] - 1) * stride[axis] - 2 * padding[axis] + span
            extra.append(output_size[axis] - least)
            if not 0 <= extra[-1] < stride[axis]:
                raise ValueError(
                    f"requested an output size of {list(output_size)}, but valid sizes for "
                    f"dimension {axis} range from {least} to {least + stride[axis] - 1}"
                )
        return extra


class _ConvTransposeMixin(_ConvTransposeNd):
    """Its name in old releases."""


class _Transposed(_ConvTransposeNd):
    _rank: int
    _function: Callable[..., B.Tensor]

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: Any = 0,
        output_padding: Any = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: Any = 1,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        if padding_mode != "zeros":
            raise ValueError(f'Only "zeros" padding mode is supported for {type(self).__name__}')
        each = _ntuple(self._rank)
        window = (each(kernel_size), each(stride), each(padding), each(dilation))
        rest: Any = (True, each(output_padding), groups, bias, padding_mode, device, dtype)
        super().__init__(in_channels, out_channels, *window, *rest)

    def forward(self, input: B.Tensor, output_size: Optional[Sequence[int]] = None) -> B.Tensor:
        steps = (self.stride, self.padding)
        extra = self._output_padding(
            input, output_size, *steps, self.kernel_size, self._rank, self.dilation
        )
        return self._function(
            input, self.weight, self.bias, *steps, extra, self.groups, self.dilation
        )


class ConvTranspose1d(_Transposed):
    _rank, _function = 1, staticmethod(F.conv_transpose1d)


class ConvTranspose2d(_Transposed):
    _rank, _function = 2, staticmethod(F.conv_transpose2d)


class ConvTranspose3d(_Transposed):
    _rank, _function = 3, staticmethod(F.conv_transpose3d)


class _LazyConvXdMixin(LazyModuleMixin):
    """Takes the eager layer's arguments, less `in_channels`."""

    def __init__(self: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(0, *args, **kwargs)
        for name, empty in list(self._parameters.items()):
            if empty is not None:
                where = {"device": device_of(empty), "dtype": B.dtype(empty)}
                setattr(self, name, UninitializedParameter(**where))

    def reset_parameters(self: Any) -> None:
        if self.in_channels and not self.has_uninitialized_params():
            _reset_by_fan_in(self.weight, self.bias)

    def initialize_parameters(self: Any, input: B.Tensor, *args: Any, **kwargs: Any) -> None:
        self.in_channels = B.shape(input)[-self._rank - 1]
        if self.has_uninitialized_params():
            _check_groups(self.groups, in_channels=self.in_channels)
            self.weight.materialize(_weight_shape(self))
            if self.bias is not None:
                self.bias.materialize((self.out_channels,))
            self.reset_parameters()


class LazyConv1d(_LazyConvXdMixin, Conv1d):
    cls_to_become = Conv1d


class LazyConv2d(_LazyConvXdMixin, Conv2d):
    cls_to_become = Conv2d


class LazyConv3d(_LazyConvXdMixin, Conv3d):
    cls_to_become = Conv3d


class LazyConvTranspose1d(_LazyConvXdMixin, ConvTranspose1d):
    cls_to_become = ConvTranspose1d


class LazyConvTranspose2d(_LazyConvXdMixin, ConvTranspose2d):
    cls_to_become = ConvTranspose2d


class LazyConvTranspose3d(_LazyConvXdMixin, ConvTranspose3d):
    cls_to_become = ConvTranspose3d
