"""Functions of `torch.nn.functional` that `torch` also has, some in another argument order."""

from typing import Any

from .. import _backend as B
from .._core.operations import operation
from ..nn import functional as F

adaptive_avg_pool1d = F.adaptive_avg_pool1d
avg_pool1d = F.avg_pool1d
bilinear = F.bilinear
celu = F.celu
channel_shuffle = F.channel_shuffle
conv1d = F.conv1d
conv2d = F.conv2d
conv3d = F.conv3d
conv_transpose1d = F.conv_transpose1d
conv_transpose2d = F.conv_transpose2d
conv_transpose3d = F.conv_transpose3d
cosine_similarity = F.cosine_similarity
hardshrink = operation(F.hardshrink, method=True)
max_pool1d = F.max_pool1d
max_pool2d = F.max_pool2d
max_pool3d = F.max_pool3d
pairwise_distance = F.pairwise_distance
pdist = F.pdist
pixel_shuffle = F.pixel_shuffle
pixel_unshuffle = F.pixel_unshuffle
prelu = operation(F.prelu, method=True, autocast="lower")
relu = operation(F.relu, method=True, in_place=True)
rms_norm = F.rms_norm
rrelu = F.rrelu
selu = F.selu
threshold = F.threshold


@operation(composite=True)
def constant_pad_nd(input: B.Tensor, pad: Any, value: Any = 0) -> B.Tensor:
    return F.pad(input, pad, "constant", value)


@operation(composite=True)
def dropout(input: B.Tensor, p: float, train: bool) -> B.Tensor:
    return F.dropout(input, p, train)


@operation(composite=True)
def embedding(
    weight: B.Tensor,
    indices: B.Tensor,
    padding_idx: int = -1,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> B.Tensor:
    padding = None if padding_idx == -1 else padding_idx
    return F.embedding(indices, weight, padding, None, 2.0, scale_grad_by_freq, sparse)


# In the rest, the cuDNN flag chooses a kernel and changes no result.
@operation(composite=True)
def layer_norm(
    input: B.Tensor,
    normalized_shape: Any,
    weight: Any = None,
    bias: Any = None,
    eps: float = 1e-5,
    cudnn_enable: bool = True,
) -> B.Tensor:
    return F.layer_norm(input, normalized_shape, weight, bias, eps)


@operation(composite=True)
def group_norm(
    input: B.Tensor,
    num_groups: int,
    weight: Any = None,
    bias: Any = None,
    eps: float = 1e-5,
    cudnn_enabled: bool = True,
) -> B.Tensor:
    return F.group_norm(input, num_groups, weight, bias, eps)


@operation(composite=True)
def batch_norm(
    input: B.Tensor,
    weight: Any,
    bias: Any,
    running_mean: Any,
    running_var: Any,
    training: bool,
    momentum: float,
    eps: float,
    cudnn_enabled: bool,
) -> B.Tensor:
    statistics = (running_mean, running_var)
    return F.batch_norm(input, *statistics, weight, bias, training, momentum, eps)
