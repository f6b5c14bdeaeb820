"""Functions of `torch.nn.functional` that `torch` also has, some in another argument order."""

import importlib
from typing import Any

from .. import _backend as B


def _functional(name: str) -> Any:
    """Looked up when called, since `nn` builds on this package."""

    def forward(*args: Any, **kwargs: Any) -> Any:
        module = importlib.import_module("..nn.functional", __package__)
        return getattr(module, name)(*args, **kwargs)

    forward.__name__ = name
    return forward


adaptive_avg_pool1d = _functional("adaptive_avg_pool1d")
avg_pool1d = _functional("avg_pool1d")
bilinear = _functional("bilinear")
celu = _functional("celu")
channel_shuffle = _functional("channel_shuffle")
conv1d = _functional("conv1d")
conv2d = _functional("conv2d")
conv3d = _functional("conv3d")
conv_transpose1d = _functional("conv_transpose1d")
conv_transpose2d = _functional("conv_transpose2d")
conv_transpose3d = _functional("conv_transpose3d")
cosine_similarity = _functional("cosine_similarity")
hardshrink = _functional("hardshrink")
max_pool1d = _functional("max_pool1d")
max_pool2d = _functional("max_pool2d")
max_pool3d = _functional("max_pool3d")
pairwise_distance = _functional("pairwise_distance")
pdist = _functional("pdist")
pixel_shuffle = _functional("pixel_shuffle")
pixel_unshuffle = _functional("pixel_unshuffle")
prelu = _functional("prelu")
relu = _functional("relu")
rms_norm = _functional("rms_norm")
rrelu = _functional("rrelu")
selu = _functional("selu")
threshold = _functional("threshold")


def constant_pad_nd(input: B.Tensor, pad: Any, value: Any = 0) -> B.Tensor:
    return _functional("pad")(input, pad, "constant", value)


def dropout(input: B.Tensor, p: float, train: bool) -> B.Tensor:
    return _functional("dropout")(input, p, train)


def embedding(
    weight: B.Tensor,
    indices: B.Tensor,
    padding_idx: int = -1,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> B.Tensor:
    padding = None if padding_idx == -1 else padding_idx
    return _functional("embedding")(indices, weight, padding, None, 2.0, scale_grad_by_freq, sparse)


# In the rest, the cuDNN flag chooses a kernel and changes no result.
def layer_norm(
    input: B.Tensor,
    normalized_shape: Any,
    weight: Any = None,
    bias: Any = None,
    eps: float = 1e-5,
    cudnn_enable: bool = True,
) -> B.Tensor:
    return _functional("layer_norm")(input, normalized_shape, weight, bias, eps)


def group_norm(
    input: B.Tensor,
    num_groups: int,
    weight: Any = None,
    bias: Any = None,
    eps: float = 1e-5,
    cudnn_enabled: bool = True,
) -> B.Tensor:
    return _functional("group_norm")(input, num_groups, weight, bias, eps)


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
    return _functional("batch_norm")(input, *statistics, weight, bias, training, momentum, eps)
