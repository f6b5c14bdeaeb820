"""Instance normalisation."""

import warnings
from typing import Any, Optional

from ... import _backend as B
from .. import functional as F
from ..functional._shared import with_batch, without_batch
from .batchnorm import _LazyNormBase, _NormBase


class _InstanceNorm(_NormBase):
    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: Optional[float] = 0.1,
        affine: bool = False,
        track_running_stats: bool = False,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(num_features, eps, momentum, affine, track_running_stats, *args, **kwargs)

    def _get_no_batch_dim(self) -> int:
        return self._ranks[0]

    def forward(self, input: B.Tensor) -> B.Tensor:
        self._check_input_dim(input)
        x, added = with_batch(input, self._get_no_batch_dim() - 1, type(self).__name__)
        if B.shape(x)[1] != self.num_features:
            message = f"expected {self.num_features} channels, but got {B.shape(x)[1]}"
            if self.affine:
                raise ValueError(message)
            warnings.warn(message, stacklevel=2)
        tensors = (self.running_mean, self.running_var, self.weight, self.bias)
        from_input = self.training or not self.track_running_stats
        result = F.instance_norm(x, *tensors, from_input, self.momentum or 0.0, self.eps)
        return without_batch(result, added)


class InstanceNorm1d(_InstanceNorm):
    _ranks = (2, 3)


class InstanceNorm2d(_InstanceNorm):
    _ranks = (3, 4)


class InstanceNorm3d(_InstanceNorm):
    _ranks = (4, 5)


class LazyInstanceNorm1d(_LazyNormBase, _InstanceNorm):
    cls_to_become, _ranks, _channel_axis = InstanceNorm1d, InstanceNorm1d._ranks, -2


class LazyInstanceNorm2d(_LazyNormBase, _InstanceNorm):
    cls_to_become, _ranks, _channel_axis = InstanceNorm2d, InstanceNorm2d._ranks, -3


class LazyInstanceNorm3d(_LazyNormBase, _InstanceNorm):
    cls_to_become, _ranks, _channel_axis = InstanceNorm3d, InstanceNorm3d._ranks, -4
