"""Normalisation within each sample."""

import numbers
from typing import Any, Optional, Tuple

from ... import _backend as B
from ..._base.errors import refuse
from .. import functional as F
from .. import init
from ._parts import Layer, listed, new_parameter


def _as_shape(sizes: Any) -> Tuple[int, ...]:
    return (int(sizes),) if isinstance(sizes, numbers.Integral) else tuple(sizes)


class _Affine(Layer):
    def _add_parameters(self, shape: Any, device: Any, dtype: Any, **wanted: bool) -> None:
        for name, is_wanted in wanted.items():
            self.register_parameter(name, new_parameter(shape, device, dtype, is_wanted))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        for name, fill in (("weight", init.ones_), ("bias", init.zeros_)):
            if getattr(self, name, None) is not None:
                fill(getattr(self, name))


class LayerNorm(_Affine):
    def __init__(
        self,
        normalized_shape: Any,
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        bias: bool = True,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        shape, affine = _as_shape(normalized_shape), elementwise_affine
        super().__init__(normalized_shape=shape, eps=eps, elementwise_affine=affine)
        self._add_parameters(shape, device, dtype, weight=affine, bias=affine and bias)

    def forward(self, input: B.Tensor) -> B.Tensor:
        return F.layer_norm(input, self.normalized_shape, self.weight, self.bias, self.eps)

    def extra_repr(self) -> str:
        settings = listed(self, "eps", "elementwise_affine")
        return f"{self.normalized_shape}, {settings}, bias={self.bias is not None}"


class RMSNorm(_Affine):
    def __init__(
        self,
        normalized_shape: Any,
        eps: Optional[float] = None,
        elementwise_affine: bool = True,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        shape = _as_shape(normalized_shape)
        super().__init__(normalized_shape=shape, eps=eps, elementwise_affine=elementwise_affine)
        self._add_parameters(shape, device, dtype, weight=elementwise_affine)

    def forward(self, x: B.Tensor) -> B.Tensor:
        return F.rms_norm(x, self.normalized_shape, self.weight, self.eps)

    def extra_repr(self) -> str:
        return f"{self.normalized_shape}, {listed(self, 'eps', 'elementwise_affine')}"


class GroupNorm(_Affine):
    def __init__(
        self,
        num_groups: int,
        num_channels: int,
        eps: float = 1e-5,
        affine: bool = True,
        device: Any = None,
        dtype: Any = None,
        *,
        bias: bool = True,
    ) -> None:
        if num_channels % num_groups:
            raise ValueError(
                f"num_channels ({num_channels}) must be divisible by num_groups ({num_groups})"
            )
        super().__init__(num_groups=num_groups, num_channels=num_channels, eps=eps, affine=affine)
        self._add_parameters((num_channels,), device, dtype, weight=affine, bias=affine and bias)

    def forward(self, input: B.Tensor) -> B.Tensor:
        return F.group_norm(input, self.num_groups, self.weight, self.bias, self.eps)

    def extra_repr(self) -> str:
        settings = listed(self, "eps", "affine")
        return f"{self.num_groups}, {self.num_channels}, {settings}, bias={self.bias is not None}"


class _AcrossChannels(Layer):
    def __init__(self, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1.0) -> None:
        super().__init__(size=size, alpha=alpha, beta=beta, k=k)

    def extra_repr(self) -> str:
        return f"{self.size}, {listed(self, 'alpha', 'beta', 'k')}"


class LocalResponseNorm(_AcrossChannels):
    def forward(self, input: B.Tensor) -> B.Tensor:
        return F.local_response_norm(input, self.size, self.alpha, self.beta, self.k)


class CrossMapLRN2d(_AcrossChannels):
    def forward(self, input: B.Tensor) -> B.Tensor:
        if self.size % 2 == 0:
            refuse("nn.CrossMapLRN2d", "an even size is not ported. Use nn.LocalResponseNorm.")
        return F.local_response_norm(input, self.size, self.alpha, self.beta, self.k)
