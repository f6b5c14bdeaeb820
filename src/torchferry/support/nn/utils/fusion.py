"""Folding a batch normalisation into the layer before it, for inference."""

import copy
from typing import Any, Optional, Tuple

from ... import _backend as B
from ..._core.promotion import cast
from ..functional._shared import per_channel
from ..parameter import Parameter

_Optional = Optional[B.Tensor]


def fuse_conv_bn_weights(
    conv_w: B.Tensor,
    conv_b: _Optional,
    bn_rm: B.Tensor,
    bn_rv: B.Tensor,
    bn_eps: float,
    bn_w: _Optional,
    bn_b: _Optional,
    transpose: bool = False,
) -> Tuple[B.Tensor, B.Tensor]:
    scale = (1 if bn_w is None else bn_w) / B.sqrt(bn_rv + bn_eps)
    weight = conv_w * per_channel(scale, B.ndim(conv_w) + (not transpose))
    bias = ((0 if conv_b is None else conv_b) - bn_rm) * scale + (0 if bn_b is None else bn_b)
    return (
        Parameter(cast(weight, B.dtype(conv_w)), B.requires_grad(conv_w)),
        Parameter(cast(bias, B.dtype(conv_w)), conv_b is not None and B.requires_grad(conv_b)),
    )


def fuse_conv_bn_eval(conv: Any, bn: Any, transpose: bool = False) -> Any:
    if conv.training or bn.training:
        raise AssertionError("Fusion only for eval!")
    fused, statistics = copy.deepcopy(conv), (bn.running_mean, bn.running_var, bn.eps)
    fused.weight, fused.bias = fuse_conv_bn_weights(
        conv.weight, conv.bias, *statistics, bn.weight, bn.bias, transpose
    )
    return fused


def fuse_linear_bn_eval(linear: Any, bn: Any) -> Any:
    return fuse_conv_bn_eval(linear, bn)
