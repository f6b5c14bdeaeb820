"""Dropout layers."""

from typing import Callable

from ... import _backend as B
from .. import functional as F
from ..functional.dropouts import _is_active
from ._parts import Layer


class _DropoutNd(Layer):
    _shown = ("p", "inplace")
    _function: Callable[..., B.Tensor]

    def __init__(self, p: float = 0.5, inplace: bool = False) -> None:
        _is_active(p, False)  # Checks `p`.
        super().__init__(p=p, inplace=inplace)

    def forward(self, input: B.Tensor) -> B.Tensor:
        return self._function(input, self.p, self.training, self.inplace)


class Dropout(_DropoutNd):
    _function = staticmethod(F.dropout)


class Dropout1d(_DropoutNd):
    _function = staticmethod(F.dropout1d)


class Dropout2d(_DropoutNd):
    _function = staticmethod(F.dropout2d)


class Dropout3d(_DropoutNd):
    _function = staticmethod(F.dropout3d)


class AlphaDropout(_DropoutNd):
    def forward(self, input: B.Tensor) -> B.Tensor:
        return F.alpha_dropout(input, self.p, self.training)  # Never in place, as in PyTorch.


class FeatureAlphaDropout(_DropoutNd):
    def forward(self, input: B.Tensor) -> B.Tensor:
        return F.feature_alpha_dropout(input, self.p, self.training)
