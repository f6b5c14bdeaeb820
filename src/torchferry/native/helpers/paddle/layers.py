"""Starting weights, parameters, pooling and training."""

import copy
import math
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import paddle
import paddle.nn.functional as F
from paddle import Tensor, nn

from torchferry.native.helpers.common.layers import batched
from torchferry.native.helpers.common.norms import group_norm, layer_norm


def init_like_torch(layer: Any) -> Any:
    """Draws PyTorch's starting weights, once, for a new layer or for those that it holds."""
    drawn = (nn.Linear, paddle.compat.nn.Linear, nn.layer.conv._ConvNd, nn.Embedding)
    if isinstance(layer, drawn) and not hasattr(layer, "is_drawn"):
        layer.is_drawn, shape = True, layer.weight.shape
        bound = (shape[0] if isinstance(layer, nn.Linear) else math.prod(shape[1:])) ** -0.5
        for parameter in layer.parameters(include_sublayers=False):
            if isinstance(layer, nn.Embedding):
                nn.init.normal_(parameter)
            else:
                nn.init.uniform_(parameter, -bound, bound)
    for child in layer.children():
        if isinstance(child, (*drawn, nn.Sequential, nn.LayerList, nn.LayerDict)):
            init_like_torch(child)
    return layer


def linear_sizes(layer: nn.Layer) -> Sequence[int]:
    """Inputs and outputs. `paddle.compat` stores the weight the other way round."""
    return layer.weight.shape if isinstance(layer, nn.Linear) else layer.weight.shape[::-1]


def named_parameters(layer: nn.Layer) -> Iterator[tuple[str, Tensor]]:
    """Without the running statistics, which Paddle counts as parameters."""
    pairs = layer.named_parameters()
    return (each for each in pairs if each[0].rpartition(".")[2] not in ("_mean", "_variance"))


def parameters(layer: nn.Layer) -> Iterator[Tensor]:
    return (parameter for _, parameter in named_parameters(layer))


def weight_of(layer: Any) -> Any:
    """Instance norms and PReLU have other names for their weight."""
    if isinstance(layer, nn.PReLU):
        return layer._weight
    return layer.scale if isinstance(layer, nn.InstanceNorm2D) else layer.weight


def plain_pool(x: Tensor, size: Sequence[int], stride: Sequence[int], kind: str) -> Tensor:
    """Pools the last axes, with no padding."""
    rank = len(size)
    planes = x.reshape([1, -1, *x.shape[-rank:]])
    pooled = getattr(F, f"{kind}_pool{rank}d")(planes, list(size), list(stride))
    return pooled.reshape([*x.shape[:-rank], *pooled.shape[2:]])


def adaptive_average(x: Tensor, sizes: Sequence[int]) -> Tensor:
    return getattr(F, f"adaptive_avg_pool{len(sizes)}d")(x, sizes if sizes[1:] else sizes[0])


class TransformerEncoderLayer(nn.Layer):
    """Paddle's own has other weights, axes and masks."""

    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: Any = "relu",
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
    ) -> None:
        super().__init__()
        self.self_attn = paddle.compat.nn.MultiheadAttention(
            d_model, nhead, dropout, batch_first=batch_first
        )
        self.linear1 = nn.Linear(d_model, dim_feedforward)
        self.linear2 = nn.Linear(dim_feedforward, d_model)
        self.norm1, self.norm2 = (nn.LayerNorm(d_model, layer_norm_eps) for _ in range(2))
        self.dropout, self.norm_first = nn.Dropout(dropout), norm_first
        self.activation = getattr(F, activation) if isinstance(activation, str) else activation
        init_like_torch(self)

    def forward(
        self, src: Tensor, src_mask: Any = None, src_key_padding_mask: Any = None
    ) -> Tensor:
        def attend(x: Tensor) -> Tensor:
            return self.self_attn(x, x, x, src_key_padding_mask, attn_mask=src_mask)[0]

        def feed(x: Tensor) -> Tensor:
            return self.linear2(self.dropout(self.activation(self.linear1(x))))

        for step, norm in ((attend, self.norm1), (feed, self.norm2)):
            if self.norm_first:
                src = src + self.dropout(step(norm(src)))
            else:
                src = norm(src + self.dropout(step(src)))
        return src


class TransformerEncoder(nn.Layer):
    def __init__(self, encoder_layer: nn.Layer, num_layers: int, norm: Any = None) -> None:
        super().__init__()
        self.layers = nn.LayerList([copy.deepcopy(encoder_layer) for _ in range(num_layers)])
        self.norm = norm

    def forward(self, src: Tensor, mask: Any = None, src_key_padding_mask: Any = None) -> Tensor:
        for layer in self.layers:
            src = layer(src, mask, src_key_padding_mask)
        return src if self.norm is None else self.norm(src)


def groups(params: Any, rate: float) -> list[Any]:
    """In Paddle a group's learning rate is a multiple of the optimizer's."""

    def converted(group: dict[str, Any]) -> dict[str, Any]:
        if unknown := group.keys() - {"params", "lr", "weight_decay"}:
            raise NotImplementedError(f"the group options {sorted(unknown)} were not converted")
        members = [group["params"]] if isinstance(group["params"], Tensor) else group["params"]
        result = {"params": list(members), "learning_rate": group.get("lr", rate) / rate}
        if "weight_decay" in group:
            result["weight_decay"] = float(group["weight_decay"])
        return result

    return [converted(each) if isinstance(each, dict) else each for each in params]


def schedule(optimizer: Any, kind: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """In Paddle the optimizer reads its rate from the schedule, so it can have only one."""
    if isinstance(optimizer._learning_rate, paddle.optimizer.lr.LRScheduler):
        raise NotImplementedError("a second schedule for one optimizer was not converted")
    scheduler = kind(optimizer.get_lr(), *args, **kwargs)
    optimizer.set_lr_scheduler(scheduler)
    return scheduler


def save(value: Any, file: Any) -> None:
    paddle.save(value, os.fspath(file) if isinstance(file, os.PathLike) else file)


class GroupNorm(nn.GroupNorm):
    """Without weights, the gradient of Paddle's kernel is not PyTorch's."""

    def forward(self, x: Tensor) -> Tensor:
        return group_norm(x, self._num_groups, self.weight, self.bias, self._epsilon)


class LayerNorm(nn.LayerNorm):
    """Paddle's kernel takes no epsilon above 0.001."""

    def forward(self, x: Tensor) -> Tensor:
        if self._epsilon <= 0.001:
            return super().forward(x)
        shape = self._normalized_shape
        weight, bias = (
            each if each is None else each.reshape(shape) for each in (self.weight, self.bias)
        )
        return layer_norm(x, shape, weight, bias, self._epsilon)


class LSTM(nn.LSTM):
    def forward(self, inputs: Tensor, hx: Any = None) -> Any:
        # The fused kernel has no gradient in evaluation, so the cells then run one by one.
        self.could_use_cudnn = self.training or not paddle.is_grad_enabled()
        return batched(super().forward, inputs, hx, int(self.time_major))


class GRU(nn.GRU):
    def forward(self, inputs: Tensor, hx: Any = None) -> Any:
        # The fused kernel has no gradient in evaluation, so the cells then run one by one.
        is_fused = self.training or not paddle.is_grad_enabled()
        return batched(
            super().forward if is_fused else self.stepwise, inputs, hx, int(self.time_major)
        )

    def stepwise(self, x: Tensor, hx: Any) -> tuple[Tensor, Tensor]:
        is_two_way = self.num_directions == 2
        firsts = (
            [None] * self.num_layers if hx is None else nn.layer.rnn.split_states(hx, is_two_way)
        )
        lasts = []
        for layer, first in zip(self, firsts):
            x, last = layer(x, first)
            lasts.append(last)
        return x, nn.layer.rnn.concat_states(lasts, is_two_way)


def option_of(layer: Any, name: str) -> Any:
    """Paddle's layers keep their options under names with an underscore."""
    if name in ("in_features", "out_features") and not hasattr(layer, name):
        return linear_sizes(layer)[name == "out_features"]
    return getattr(layer, name if hasattr(layer, name) else f"_{name}")


def detached_state(layer: nn.Layer) -> dict[str, Tensor]:
    """Tensors that share the weights' memory and may be written, as in PyTorch's `state_dict`."""
    return {name: tensor.detach() for name, tensor in layer.state_dict().items()}
