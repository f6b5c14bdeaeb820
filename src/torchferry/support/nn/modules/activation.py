"""Activation layers, and multi-head attention."""

from typing import Any, Optional, Tuple

from ... import _backend as B
from .. import functional as F
from .. import init as _init
from ..functional.attentions import _multi_head_attention
from ._parts import Layer, listed, new_parameter
from .linear import NonDynamicallyQuantizableLinear
from .module import Module


class _InPlace(Layer):
    def __init__(self, inplace: bool = False) -> None:
        super().__init__(inplace=inplace)

    def extra_repr(self) -> str:
        return listed(self, *self._shown, *["inplace"] * bool(self.inplace))


class ReLU(_InPlace):
    def forward(self, input: B.Tensor) -> B.Tensor:
        return F.relu(input, self.inplace)


class SELU(_InPlace):
    def forward(self, input: B.Tensor) -> B.Tensor:
        return F.selu(input, self.inplace)


class SiLU(_InPlace):
    def forward(self, input: B.Tensor) -> B.Tensor:
        return F.silu(input, self.inplace)


class Mish(_InPlace):
    def forward(self, input: B.Tensor) -> B.Tensor:
        return F.mish(input, self.inplace)


class Hardsigmoid(_InPlace):
    extra_repr = Module.extra_repr

    def forward(self, input: B.Tensor) -> B.Tensor:
        return F.hardsigmoid(input, self.inplace)


class Hardswish(_InPlace):
    extra_repr = Module.extra_repr

    def forward(self, input: B.Tensor) -> B.Tensor:
        return F.hardswish(input, self.inplace)


class Threshold(_InPlace):
    _shown = ("threshold", "value")

    def __init__(self, threshold: float, value: float, inplace: bool = False) -> None:
        super().__init__(inplace)
        self.threshold, self.value = threshold, value

    def forward(self, input: B.Tensor) -> B.Tensor:
        return F.threshold(input, self.threshold, self.value, self.inplace)


class RReLU(_InPlace):
    _shown = ("lower", "upper")

    def __init__(self, lower: float = 1 / 8, upper: float = 1 / 3, inplace: bool = False) -> None:
        super().__init__(inplace)
        self.lower, self.upper = lower, upper

    def forward(self, input: B.Tensor) -> B.Tensor:
        return F.rrelu(input, self.lower, self.upper, self.training, self.inplace)


class Hardtanh(_InPlace):
    _shown: Tuple[str, ...] = ("min_val", "max_val")

    def __init__(
        self,
        min_val: float = -1.0,
        max_val: float = 1.0,
        inplace: bool = False,
        min_value: Optional[float] = None,
        max_value: Optional[float] = None,
    ) -> None:
        super().__init__(inplace)
        self.min_val = min_val if min_value is None else min_value
        self.max_val = max_val if max_value is None else max_value
        if self.max_val <= self.min_val:
            raise AssertionError("max_val must be greater than min_val")

    def forward(self, input: B.Tensor) -> B.Tensor:
        return F.hardtanh(input, self.min_val, self.max_val, self.inplace)


class ReLU6(Hardtanh):
    _shown = ()

    def __init__(self, inplace: bool = False) -> None:
        super().__init__(0.0, 6.0, inplace)


class _Exponential(_InPlace):
    _shown = ("alpha",)

    def __init__(self, alpha: float = 1.0, inplace: bool = False) -> None:
        super().__init__(inplace)
        self.alpha = alpha


class ELU(_Exponential):
    def forward(self, input: B.Tensor) -> B.Tensor:
        return F.elu(input, self.alpha, self.inplace)


class CELU(_Exponential):
    def forward(self, input: B.Tensor) -> B.Tensor:
        return F.celu(input, self.alpha, self.inplace)


class LeakyReLU(_InPlace):
    _shown = ("negative_slope",)

    def __init__(self, negative_slope: float = 0.01, inplace: bool = False) -> None:
        super().__init__(inplace)
        self.negative_slope = negative_slope

    def forward(self, input: B.Tensor) -> B.Tensor:
        return F.leaky_relu(input, self.negative_slope, self.inplace)


class Sigmoid(Module):
    def forward(self, input: B.Tensor) -> B.Tensor:
        return F.sigmoid(input)


class Tanh(Module):
    def forward(self, input: B.Tensor) -> B.Tensor:
        return F.tanh(input)


class LogSigmoid(Module):
    def forward(self, input: B.Tensor) -> B.Tensor:
        return F.logsigmoid(input)


class Softsign(Module):
    def forward(self, input: B.Tensor) -> B.Tensor:
        return F.softsign(input)


class Tanhshrink(Module):
    def forward(self, input: B.Tensor) -> B.Tensor:
        return F.tanhshrink(input)


class GLU(Layer):
    _shown = ("dim",)

    def __init__(self, dim: int = -1) -> None:
        super().__init__(dim=dim)

    def forward(self, input: B.Tensor) -> B.Tensor:
        return F.glu(input, self.dim)


class GELU(Layer):
    def __init__(self, approximate: str = "none") -> None:
        super().__init__(approximate=approximate)

    def forward(self, input: B.Tensor) -> B.Tensor:
        return F.gelu(input, self.approximate)

    def extra_repr(self) -> str:
        return f"approximate={self.approximate!r}"


class _Shrink(Layer):
    def __init__(self, lambd: float = 0.5) -> None:
        super().__init__(lambd=lambd)

    def extra_repr(self) -> str:
        return str(self.lambd)


class Hardshrink(_Shrink):
    def forward(self, input: B.Tensor) -> B.Tensor:
        return F.hardshrink(input, self.lambd)


class Softshrink(_Shrink):
    def forward(self, input: B.Tensor) -> B.Tensor:
        return F.softshrink(input, self.lambd)


class Softplus(Layer):
    _shown = ("beta", "threshold")

    def __init__(self, beta: float = 1.0, threshold: float = 20.0) -> None:
        super().__init__(beta=beta, threshold=threshold)

    def forward(self, input: B.Tensor) -> B.Tensor:
        return F.softplus(input, self.beta, self.threshold)


class PReLU(Layer):
    _shown = ("num_parameters",)

    def __init__(
        self, num_parameters: int = 1, init: float = 0.25, device: Any = None, dtype: Any = None
    ) -> None:
        super().__init__(num_parameters=num_parameters, init=init)
        self.weight = new_parameter((num_parameters,), device, dtype)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        _init.constant_(self.weight, self.init)

    def forward(self, input: B.Tensor) -> B.Tensor:
        return F.prelu(input, self.weight)


class _AlongDim(Layer):
    _shown = ("dim",)

    def __init__(self, dim: Optional[int] = None) -> None:
        super().__init__(dim=dim)


class Softmin(_AlongDim):
    def forward(self, input: B.Tensor) -> B.Tensor:
        return F.softmin(input, self.dim)


class Softmax(_AlongDim):
    def forward(self, input: B.Tensor) -> B.Tensor:
        return F.softmax(input, self.dim)


class LogSoftmax(_AlongDim):
    def forward(self, input: B.Tensor) -> B.Tensor:
        return F.log_softmax(input, self.dim)


class Softmax2d(Module):
    def forward(self, input: B.Tensor) -> B.Tensor:
        if B.ndim(input) not in (3, 4):
            raise ValueError(f"Softmax2d: expected input to be 3D or 4D, got {B.ndim(input)}D")
        return F.softmax(input, -3)


class MultiheadAttention(Module):
    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        add_bias_kv: bool = False,
        add_zero_attn: bool = False,
        kdim: Optional[int] = None,
        vdim: Optional[int] = None,
        batch_first: bool = False,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        if embed_dim <= 0 or num_heads <= 0:
            raise ValueError("embed_dim and num_heads must be greater than 0")
        if embed_dim % num_heads:
            raise AssertionError("embed_dim must be divisible by num_heads")
        super().__init__()
        self.embed_dim, self.num_heads, self.head_dim = embed_dim, num_heads, embed_dim // num_heads
        self.kdim = embed_dim if kdim is None else kdim
        self.vdim = embed_dim if vdim is None else vdim
        self.dropout, self.batch_first, self.add_zero_attn = dropout, batch_first, add_zero_attn
        self._qkv_same_embed_dim = packed = self.kdim == self.vdim == embed_dim
        for name, shape, wanted in (
            ("in_proj_weight", (3 * embed_dim, embed_dim), packed),
            ("q_proj_weight", (embed_dim, embed_dim), not packed),
            ("k_proj_weight", (embed_dim, self.kdim), not packed),
            ("v_proj_weight", (embed_dim, self.vdim), not packed),
            ("in_proj_bias", (3 * embed_dim,), bias),
            ("bias_k", (1, 1, embed_dim), add_bias_kv),
            ("bias_v", (1, 1, embed_dim), add_bias_kv),
        ):
            self.register_parameter(name, new_parameter(shape, device, dtype, wanted))
        self.out_proj = NonDynamicallyQuantizableLinear(embed_dim, embed_dim, bias, device, dtype)
        self._reset_parameters()

    def _in_weights(self) -> Any:
        if self._qkv_same_embed_dim:
            return self.in_proj_weight
        return self.q_proj_weight, self.k_proj_weight, self.v_proj_weight

    def _reset_parameters(self) -> None:
        for weight in [self.in_proj_weight] if self._qkv_same_embed_dim else self._in_weights():
            _init.xavier_uniform_(weight)
        if self.in_proj_bias is not None:
            _init.zeros_(self.in_proj_bias)
            _init.zeros_(self.out_proj.bias)
        for row in (self.bias_k, self.bias_v):
            if row is not None:
                _init.xavier_normal_(row)

    def forward(
        self,
        query: B.Tensor,
        key: B.Tensor,
        value: B.Tensor,
        key_padding_mask: Optional[B.Tensor] = None,
        need_weights: bool = True,
        attn_mask: Optional[B.Tensor] = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
    ) -> Tuple[B.Tensor, Optional[B.Tensor]]:
        return _multi_head_attention(
            inputs=(query, key, value),
            batch_axis=0 if self.batch_first else 1,
            heads=self.num_heads,
            in_weights=self._in_weights(),
            in_bias=self.in_proj_bias,
            out_projection=(self.out_proj.weight, self.out_proj.bias),
            masks=(attn_mask, key_padding_mask),
            learned=(self.bias_k, self.bias_v),
            static=(None, None),
            add_zero_attn=self.add_zero_attn,
            dropout_p=self.dropout if self.training else 0.0,
            need_weights=need_weights,
            average_weights=average_attn_weights,
            is_causal=is_causal,
        )
