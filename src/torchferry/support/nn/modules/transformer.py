"""The transformer, its stacks and their layers."""

import copy
from typing import Any, Callable, Optional

from ... import _backend as B
from ..._core import dtypes
from ..._core.devices import place
from ..._core.promotion import cast
from ..._ops.comparison import where
from .. import functional as F
from .. import init
from ..functional._shared import any_true
from ..functional.attentions import _additive, _causal_bias
from .activation import GELU, MultiheadAttention, ReLU
from .container import ModuleList
from .dropout import Dropout
from .linear import Linear
from .module import Module
from .normalization import LayerNorm

_Mask = Optional[B.Tensor]
# Passed by name, since a custom decoder or layer may take them in another order.
_DECODER_OPTIONS = (
    *("tgt_mask", "memory_mask", "tgt_key_padding_mask", "memory_key_padding_mask"),
    *("tgt_is_causal", "memory_is_causal"),
)


def _get_clones(module: Any, N: int) -> ModuleList:
    return ModuleList([copy.deepcopy(module) for _ in range(N)])


def _get_activation_fn(activation: str) -> Callable[[B.Tensor], B.Tensor]:
    if activation not in ("relu", "gelu"):
        raise RuntimeError(f"activation should be relu/gelu, not {activation}")
    return getattr(F, activation)


def _generate_square_subsequent_mask(sz: int, device: Any = None, dtype: Any = None) -> B.Tensor:
    return place(_causal_bias(sz, sz, dtypes.or_default(dtype)), device)


def _is_causal(hint: Optional[bool], mask: _Mask, layer: Any) -> bool:
    """A custom layer may go by the hint alone, so it is told when the mask is the causal one."""
    if hint is not None or mask is None or type(layer).__module__ == __name__:
        return bool(hint)
    if B.ndim(mask) != 2 or B.is_traced(mask) or B.shape(mask)[0] != B.shape(mask)[1]:
        return False
    return not any_true(
        mask != cast(_generate_square_subsequent_mask(B.shape(mask)[0]), B.dtype(mask))
    )


class _TransformerLayer(Module):
    """Some attention blocks and then a feed-forward one, each with a norm and a dropout."""

    _attentions: Any

    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: Any = F.relu,
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
        bias: bool = True,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        options = {"bias": bias, "device": device, "dtype": dtype}
        for name in self._attentions:
            attention = MultiheadAttention(
                d_model, nhead, dropout, batch_first=batch_first, **options
            )
            setattr(self, name, attention)
        self.linear1 = Linear(d_model, dim_feedforward, **options)
        self.dropout = Dropout(dropout)
        self.linear2 = Linear(dim_feedforward, d_model, **options)
        self.norm_first = norm_first
        blocks = range(1, len(self._attentions) + 2)
        for number in blocks:
            setattr(self, f"norm{number}", LayerNorm(d_model, layer_norm_eps, **options))
        for number in blocks:
            setattr(self, f"dropout{number}", Dropout(dropout))
        self.activation = (
            _get_activation_fn(activation) if isinstance(activation, str) else activation
        )

    def _residual(self, x: B.Tensor, norm: Any, block: Any, *args: Any) -> B.Tensor:
        return x + block(norm(x), *args) if self.norm_first else norm(x + block(x, *args))

    def _sa_block(
        self, x: B.Tensor, attn_mask: _Mask, key_padding_mask: _Mask, is_causal: bool = False
    ) -> B.Tensor:
        return self.dropout1(
            _attended(self.self_attn, x, x, attn_mask, key_padding_mask, is_causal)
        )

    def _ff_block(self, x: B.Tensor) -> B.Tensor:
        dropout = getattr(self, f"dropout{len(self._attentions) + 1}")
        return dropout(self.linear2(self.dropout(self.activation(self.linear1(x)))))


def _attended(
    attention: Any, x: B.Tensor, memory: B.Tensor, mask: _Mask, padding: _Mask, is_causal: bool
) -> B.Tensor:
    masks = {"attn_mask": mask, "key_padding_mask": padding, "is_causal": is_causal}
    return attention(x, memory, memory, need_weights=False, **masks)[0]


class TransformerEncoderLayer(_TransformerLayer):
    _attentions = ("self_attn",)

    def forward(
        self,
        src: B.Tensor,
        src_mask: _Mask = None,
        src_key_padding_mask: _Mask = None,
        is_causal: bool = False,
    ) -> B.Tensor:
        x = self._residual(
            src, self.norm1, self._sa_block, src_mask, src_key_padding_mask, is_causal
        )
        return self._residual(x, self.norm2, self._ff_block)


class TransformerDecoderLayer(_TransformerLayer):
    _attentions = ("self_attn", "multihead_attn")

    def _mha_block(
        self,
        x: B.Tensor,
        mem: B.Tensor,
        attn_mask: _Mask,
        key_padding_mask: _Mask,
        is_causal: bool = False,
    ) -> B.Tensor:
        masks = (attn_mask, key_padding_mask, is_causal)
        return self.dropout2(_attended(self.multihead_attn, x, mem, *masks))

    def forward(
        self,
        tgt: B.Tensor,
        memory: B.Tensor,
        tgt_mask: _Mask = None,
        memory_mask: _Mask = None,
        tgt_key_padding_mask: _Mask = None,
        memory_key_padding_mask: _Mask = None,
        tgt_is_causal: bool = False,
        memory_is_causal: bool = False,
    ) -> B.Tensor:
        own = (tgt_mask, tgt_key_padding_mask, tgt_is_causal)
        x = self._residual(tgt, self.norm1, self._sa_block, *own)
        other = (memory, memory_mask, memory_key_padding_mask, memory_is_causal)
        x = self._residual(x, self.norm2, self._mha_block, *other)
        return self._residual(x, self.norm3, self._ff_block)


def _suits_nested_tensors(layer: Any) -> bool:
    if not isinstance(layer, TransformerEncoderLayer) or layer.norm_first:
        return False
    attention, activation = layer.self_attn, layer.activation
    return (
        attention.batch_first
        and attention.in_proj_bias is not None
        and attention.num_heads % 2 == 0
        and layer.norm1.eps == layer.norm2.eps
        and (activation in (F.relu, F.gelu) or isinstance(activation, (ReLU, GELU)))
    )


class TransformerEncoder(Module):
    def __init__(
        self,
        encoder_layer: Any,
        num_layers: int,
        norm: Any = None,
        enable_nested_tensor: bool = True,
        mask_check: bool = True,
    ) -> None:
        super().__init__()
        self.layers = _get_clones(encoder_layer, num_layers)
        self.num_layers, self.norm, self.mask_check = num_layers, norm, mask_check
        self.enable_nested_tensor = enable_nested_tensor
        self.use_nested_tensor = enable_nested_tensor and _suits_nested_tensors(encoder_layer)

    def _drops_padding(self, src: B.Tensor, padding: B.Tensor) -> bool:
        """For inference PyTorch cuts trailing padding off, and gives zeros in its place."""
        first = self.layers[0]
        if not self.use_nested_tensor or first.training or B.ndim(src) != 3 or B.is_traced(src):
            return False
        if B.grad_enabled() and any(map(B.requires_grad, [src, *first.parameters()])):
            return False
        return not any_true((padding[:, :-1] != 0) & (padding[:, 1:] == 0))

    def forward(
        self,
        src: B.Tensor,
        mask: _Mask = None,
        src_key_padding_mask: _Mask = None,
        is_causal: Optional[bool] = None,
    ) -> B.Tensor:
        x, mask = src, _additive(mask, "mask", B.dtype(src))
        padding = _additive(src_key_padding_mask, "src_key_padding_mask", B.dtype(src))
        is_causal = _is_causal(is_causal, mask, self.layers[0])
        for layer in self.layers:
            x = layer(x, src_mask=mask, is_causal=is_causal, src_key_padding_mask=padding)
        if mask is None and padding is not None and self._drops_padding(src, padding):
            x = where((padding != 0)[:, :, None], 0, x)
        return x if self.norm is None else self.norm(x)


class TransformerDecoder(Module):
    def __init__(self, decoder_layer: Any, num_layers: int, norm: Any = None) -> None:
        super().__init__()
        self.layers = _get_clones(decoder_layer, num_layers)
        self.num_layers, self.norm = num_layers, norm

    def forward(
        self,
        tgt: B.Tensor,
        memory: B.Tensor,
        tgt_mask: _Mask = None,
        memory_mask: _Mask = None,
        tgt_key_padding_mask: _Mask = None,
        memory_key_padding_mask: _Mask = None,
        tgt_is_causal: Optional[bool] = None,
        memory_is_causal: bool = False,
    ) -> B.Tensor:
        masks = (tgt_mask, memory_mask, tgt_key_padding_mask, memory_key_padding_mask)
        is_causal = _is_causal(tgt_is_causal, tgt_mask, self.layers[0])
        options = dict(zip(_DECODER_OPTIONS, (*masks, is_causal, memory_is_causal)))
        for layer in self.layers:
            tgt = layer(tgt, memory, **options)
        return tgt if self.norm is None else self.norm(tgt)


class Transformer(Module):
    generate_square_subsequent_mask = staticmethod(_generate_square_subsequent_mask)

    def __init__(
        self,
        d_model: int = 512,
        nhead: int = 8,
        num_encoder_layers: int = 6,
        num_decoder_layers: int = 6,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: Any = F.relu,
        custom_encoder: Any = None,
        custom_decoder: Any = None,
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
        bias: bool = True,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        sizes = (d_model, nhead, dim_feedforward, dropout, activation, layer_norm_eps)

        def stack_of(stack: Any, kind: Any, count: int) -> Any:
            layer = kind(*sizes, batch_first, norm_first, bias, device, dtype)
            return stack(
                layer, count, LayerNorm(d_model, layer_norm_eps, True, bias, device, dtype)
            )

        if custom_encoder is None:
            custom_encoder = stack_of(
                TransformerEncoder, TransformerEncoderLayer, num_encoder_layers
            )
        if custom_decoder is None:
            custom_decoder = stack_of(
                TransformerDecoder, TransformerDecoderLayer, num_decoder_layers
            )
        self.encoder, self.decoder = custom_encoder, custom_decoder
        self.d_model, self.nhead, self.batch_first = d_model, nhead, batch_first
        self._reset_parameters()

    def _reset_parameters(self) -> None:
        for parameter in self.parameters():
            if B.ndim(parameter) > 1:
                init.xavier_uniform_(parameter)

    def forward(
        self,
        src: B.Tensor,
        tgt: B.Tensor,
        src_mask: _Mask = None,
        tgt_mask: _Mask = None,
        memory_mask: _Mask = None,
        src_key_padding_mask: _Mask = None,
        tgt_key_padding_mask: _Mask = None,
        memory_key_padding_mask: _Mask = None,
        src_is_causal: Optional[bool] = None,
        tgt_is_causal: Optional[bool] = None,
        memory_is_causal: bool = False,
    ) -> B.Tensor:
        batch_axis = 0 if self.batch_first else 1
        if B.ndim(src) == 3 and B.shape(src)[batch_axis] != B.shape(tgt)[batch_axis]:
            raise RuntimeError("the batch number of src and tgt must be equal")
        if not B.shape(src)[-1] == B.shape(tgt)[-1] == self.d_model:
            raise RuntimeError("the feature number of src and tgt must be equal to d_model")
        memory = self.encoder(
            src, mask=src_mask, src_key_padding_mask=src_key_padding_mask, is_causal=src_is_causal
        )
        masks = (tgt_mask, memory_mask, tgt_key_padding_mask, memory_key_padding_mask)
        options = dict(zip(_DECODER_OPTIONS, (*masks, tgt_is_causal, memory_is_causal)))
        return self.decoder(tgt, memory, **options)
