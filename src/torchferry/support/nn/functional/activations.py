"""Activation functions. Each comparison is written so that NaN passes through."""

import math
import warnings
from typing import Any, Optional

from ... import _backend as B
from ..._core import draws, dtypes
from ..._core.arguments import axis_of, count_of
from ..._core.kernels import kernel
from ..._core.operations import operation
from ..._core.promotion import cast, computed_in_float32
from ..._ops import exponentials, pointwise
from ..._ops.comparison import where
from ..._ops.slicing import chunk
from ..._ops.softmax import log_softmax as _log_softmax
from ..._ops.softmax import softmax as _softmax
from ._shared import finish, per_channel, require_floating, with_value

_SELU_ALPHA = 1.6732632423543772848170429916717
_SELU_SCALE = 1.0507009873554804934193349852946


@kernel
def _relu(x: B.Tensor) -> B.Tensor:
    if dtypes.kind_of(x) == dtypes.BOOLEAN:
        raise RuntimeError("Boolean inputs not supported for relu")
    return where(x <= 0, 0, x)


@operation
def relu(input: B.Tensor, inplace: bool = False) -> B.Tensor:
    return finish(input, _relu(input), inplace)


@operation
def threshold(input: B.Tensor, threshold: float, value: float, inplace: bool = False) -> B.Tensor:
    replacement = B.full((), value, B.dtype(input), input)
    return finish(input, B.where(input <= threshold, replacement, input), inplace)


@kernel
def _hardtanh(x: B.Tensor, low: float, high: float) -> B.Tensor:
    floor, ceiling = B.full((), low, B.dtype(x), x), B.full((), high, B.dtype(x), x)
    return B.where(x <= floor, floor, B.where(x >= ceiling, ceiling, x))


@operation
def hardtanh(
    input: B.Tensor, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False
) -> B.Tensor:
    if min_val > max_val:
        raise ValueError("min_val cannot be greater than max_val")
    return finish(input, _hardtanh(input, min_val, max_val), inplace)


@operation
def relu6(input: B.Tensor, inplace: bool = False) -> B.Tensor:
    return finish(input, _hardtanh(input, 0.0, 6.0), inplace)


@kernel
def _leaky_relu(x: B.Tensor, slope: float) -> B.Tensor:
    return where(require_floating(x, "leaky_relu") > 0, x, x * slope)


@operation
def leaky_relu(input: B.Tensor, negative_slope: float = 0.01, inplace: bool = False) -> B.Tensor:
    return finish(input, _leaky_relu(input, float(negative_slope)), inplace)


@operation(autocast="lower")
def prelu(input: B.Tensor, weight: B.Tensor) -> B.Tensor:
    count, channels = count_of(weight), B.shape(input)[1] if B.ndim(input) > 1 else 1
    if count != 1 and count != channels:
        raise RuntimeError(f"prelu has {count} parameters, but the input has {channels} channels")
    slope = B.reshape(weight, ()) if count == 1 else per_channel(weight, B.ndim(input))
    return where(input > 0, input, input * slope)


@operation
def rrelu(
    input: B.Tensor,
    lower: float = 1.0 / 8,
    upper: float = 1.0 / 3,
    training: bool = False,
    inplace: bool = False,
) -> B.Tensor:
    if lower > upper:
        raise RuntimeError("Lower bound should be less than or equal to the upper bound")
    if not training:
        return leaky_relu(input, (lower + upper) / 2, inplace)
    slopes = draws.uniform(B.shape(input), B.dtype(input), device=input) * (upper - lower) + lower
    return finish(input, where(input > 0, input, input * slopes), inplace)


@kernel
@computed_in_float32
def _elu(x: B.Tensor, alpha: float) -> B.Tensor:
    positive = require_floating(x, "elu") > 0
    # The branch not taken must stay finite, or its gradient would be NaN.
    return where(positive, x, exponentials.expm1(where(positive, 0, x)) * alpha)


@operation
def elu(input: B.Tensor, alpha: float = 1.0, inplace: bool = False) -> B.Tensor:
    return finish(input, _elu(input, float(alpha)), inplace)


@operation
def selu(input: B.Tensor, inplace: bool = False) -> B.Tensor:
    return finish(input, _elu(input, _SELU_ALPHA) * _SELU_SCALE, inplace)


@operation
def celu(input: B.Tensor, alpha: float = 1.0, inplace: bool = False) -> B.Tensor:
    if alpha == 0:
        raise RuntimeError("ZeroDivisionError: alpha cannot be 0 for CELU")
    positive = require_floating(input, "celu") > 0
    curve = exponentials.expm1(where(positive, 0, input) / alpha) * alpha
    return finish(input, where(positive, input, curve), inplace)


@kernel
@computed_in_float32
def _gelu(x: B.Tensor, use_tanh: bool) -> B.Tensor:
    require_floating(x, "gelu")
    if use_tanh:
        return x * 0.5 * (B.tanh((x + x * x * x * 0.044715) * math.sqrt(2 / math.pi)) + 1)
    return x * 0.5 * (B.erf(x * math.sqrt(0.5)) + 1)


@operation
def gelu(input: B.Tensor, approximate: str = "none") -> B.Tensor:
    if approximate not in ("none", "tanh"):
        raise RuntimeError("approximate argument must be either none or tanh.")
    return _gelu(input, approximate == "tanh")


@kernel
@computed_in_float32
def _silu(x: B.Tensor) -> B.Tensor:
    return x * pointwise.sigmoid(require_floating(x, "silu"))


@operation
def silu(input: B.Tensor, inplace: bool = False) -> B.Tensor:
    return finish(input, _silu(input), inplace)


@computed_in_float32
def _softplus(x: B.Tensor, beta: float, limit: float) -> B.Tensor:
    scaled = require_floating(x, "softplus") * beta
    is_linear = scaled > limit
    return where(is_linear, x, exponentials.log1p(B.exp(where(is_linear, 0, scaled))) / beta)


@operation(autocast="float32 on cuda")
def softplus(input: B.Tensor, beta: float = 1.0, threshold: float = 20.0) -> B.Tensor:
    return _softplus(input, float(beta), float(threshold))


@operation
def mish(input: B.Tensor, inplace: bool = False) -> B.Tensor:
    return finish(input, input * B.tanh(_softplus(input, 1.0, 30.0)), inplace)


@kernel
@computed_in_float32
def _logsigmoid(x: B.Tensor) -> B.Tensor:
    negative = require_floating(x, "logsigmoid") < 0
    return where(negative, x, 0) - exponentials.log1p(B.exp(where(negative, x, -x)))


@operation
def logsigmoid(input: B.Tensor) -> B.Tensor:
    return _logsigmoid(input)


@kernel
@computed_in_float32
def _hardsigmoid(x: B.Tensor) -> B.Tensor:
    return _hardtanh(require_floating(x, "hardsigmoid") + 3, 0.0, 6.0) / 6


@operation
def hardsigmoid(input: B.Tensor, inplace: bool = False) -> B.Tensor:
    return finish(input, _hardsigmoid(input), inplace)


@kernel
@computed_in_float32
def _hardswish(x: B.Tensor) -> B.Tensor:
    return x * _hardsigmoid(x)


@operation
def hardswish(input: B.Tensor, inplace: bool = False) -> B.Tensor:
    return finish(input, _hardswish(input), inplace)


@operation
def hardshrink(input: B.Tensor, lambd: float = 0.5) -> B.Tensor:
    return where(B.absolute(require_floating(input, "hardshrink")) <= lambd, 0, input)


@operation
def softshrink(input: B.Tensor, lambd: float = 0.5) -> B.Tensor:
    if lambd < 0:
        raise RuntimeError(f"lambda must be greater or equal to 0, but found to be {lambd}.")
    shrunk = where(require_floating(input, "softshrink") > 0, input - lambd, input + lambd)
    return where(B.absolute(input) <= lambd, 0, shrunk)


@operation
def tanhshrink(input: B.Tensor) -> B.Tensor:
    return input - pointwise.tanh(input)


@operation
def softsign(input: B.Tensor) -> B.Tensor:
    return input / (pointwise.abs(input) + 1)


@operation
def tanh(input: B.Tensor) -> B.Tensor:
    return pointwise.tanh(input)


@operation
def sigmoid(input: B.Tensor) -> B.Tensor:
    return pointwise.sigmoid(input)


@operation
def glu(input: B.Tensor, dim: int = -1) -> B.Tensor:
    if not B.ndim(input) or B.shape(input)[axis_of(dim, B.ndim(input))] % 2:
        raise RuntimeError(f"glu halves dimension {dim}, but the size is {list(B.shape(input))}")
    values, gates = chunk(input, 2, dim)
    return values * pointwise.sigmoid(gates)


def _chosen_dim(api: str, x: B.Tensor, dim: Optional[int], stacklevel: int) -> int:
    if dim is not None:
        return dim
    warnings.warn(
        f"Implicit dimension choice for {api} has been deprecated. Pass dim.",
        stacklevel=stacklevel + 1,
    )
    return 0 if B.ndim(x) in (0, 1, 3) else 1


@operation(autocast="float32 on cuda")
def softmax(
    input: B.Tensor, dim: Optional[int] = None, _stacklevel: int = 3, dtype: Any = None
) -> B.Tensor:
    return _softmax(input, _chosen_dim("softmax", input, dim, _stacklevel), dtype)


@operation(autocast="float32 on cuda")
def softmin(
    input: B.Tensor, dim: Optional[int] = None, _stacklevel: int = 3, dtype: Any = None
) -> B.Tensor:
    return _softmax(-input, _chosen_dim("softmin", input, dim, _stacklevel), dtype=dtype)


@operation(autocast="float32 on cuda")
def log_softmax(
    input: B.Tensor, dim: Optional[int] = None, _stacklevel: int = 3, dtype: Any = None
) -> B.Tensor:
    return _log_softmax(input, _chosen_dim("log_softmax", input, dim, _stacklevel), dtype=dtype)


@operation(composite=True)
def gumbel_softmax(
    logits: B.Tensor, tau: float = 1, hard: bool = False, eps: float = 1e-10, dim: int = -1
) -> B.Tensor:
    if eps != 1e-10:
        warnings.warn("`eps` parameter is deprecated and has no effect.", stacklevel=2)
    unit = draws.uniform(B.shape(logits), B.dtype(logits), device=logits)
    waits = -exponentials.log1p(-where(unit > 0, unit, 2.0**-24))
    soft = _softmax((logits - B.log(waits)) / tau, dim)
    if not hard or not B.ndim(soft):
        return soft
    shape, axis = B.shape(soft), axis_of(dim, B.ndim(soft))
    winners = B.reshape(B.argmax(soft, axis), (*shape[:axis], 1, *shape[axis + 1 :]))
    classes = per_channel(B.arange(shape[axis], logits), len(shape) - axis + 1)
    return with_value(soft, cast(B.equal(winners, classes), B.dtype(soft)))


def _in_place(function: Any) -> Any:
    def run(input: B.Tensor, *args: Any, **kwargs: Any) -> B.Tensor:
        return function(input, *args, **kwargs, inplace=True)

    return run


relu_ = operation(_in_place(relu), writes=True)
threshold_ = operation(_in_place(threshold), writes=True)
hardtanh_ = operation(_in_place(hardtanh), writes=True)
leaky_relu_ = operation(_in_place(leaky_relu), writes=True)
rrelu_ = operation(_in_place(rrelu), writes=True)
elu_ = operation(_in_place(elu), writes=True)
selu_ = operation(_in_place(selu), writes=True)
celu_ = operation(_in_place(celu), writes=True)
