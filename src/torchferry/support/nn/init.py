"""`torch.nn.init`. Every function fills its tensor in place, unseen by autograd."""

import functools
import math
import warnings
from typing import Any, Callable, Optional, Tuple

import numpy as np

from .. import _backend as B
from .._core import draws, dtypes, views
from .._core.arguments import count_of, product
from .._core.grad_mode import no_grad
from .._core.operations import operation
from .._core.promotion import as_operand, is_narrow_float
from .._ops import sampling
from .._ops.comparison import where

_GAINS = {"sigmoid": 1, "tanh": 5 / 3, "relu": math.sqrt(2), "selu": 3 / 4, "linear": 1}
_GAINS.update({f"conv{kind}{rank}d": 1 for kind in ("", "_transpose") for rank in (1, 2, 3)})


def _fill(tensor: B.Tensor, values: B.Tensor) -> B.Tensor:
    with no_grad():
        return views.write(tensor, values, True)


def _working_dtype(tensor: B.Tensor) -> B.DType:
    return dtypes.float32 if is_narrow_float(B.dtype(tensor)) else B.dtype(tensor)


def calculate_gain(nonlinearity: str, param: Optional[float] = None) -> float:
    if nonlinearity == "leaky_relu":
        if param is not None and (isinstance(param, bool) or not isinstance(param, (int, float))):
            raise ValueError(f"negative_slope {param} not a valid number")
        return math.sqrt(2 / (1 + (0.01 if param is None else param) ** 2))
    if nonlinearity not in _GAINS:
        raise ValueError(f"Unsupported nonlinearity {nonlinearity}")
    return _GAINS[nonlinearity]


@operation(writes=True)
def uniform_(tensor: B.Tensor, a: float = 0.0, b: float = 1.0, generator: Any = None) -> B.Tensor:
    with no_grad():
        return sampling.uniform_(tensor, a, b, generator=generator)


@operation(writes=True)
def normal_(
    tensor: B.Tensor, mean: float = 0.0, std: float = 1.0, generator: Any = None
) -> B.Tensor:
    with no_grad():
        return sampling.normal_(tensor, mean, std, generator=generator)


@operation(writes=True)
def trunc_normal_(
    tensor: B.Tensor,
    mean: float = 0.0,
    std: float = 1.0,
    a: float = -2.0,
    b: float = 2.0,
    generator: Any = None,
) -> B.Tensor:
    """Draws again until every value is accepted, which stays exact far out in a tail."""
    if mean < a - 2 * std or mean > b + 2 * std:
        warnings.warn("mean is more than 2 std from [a, b] in nn.init.trunc_normal_", stacklevel=2)
    if a > b:
        raise RuntimeError(f"trunc_normal_ expects a <= b, but got a={a} and b={b}")
    settings = (B.shape(tensor), _working_dtype(tensor), generator, tensor)
    low, high = (a - mean) / std, (b - mean) / std
    mass = (math.erf(high / math.sqrt(2)) - math.erf(low / math.sqrt(2))) / 2
    peak = min(max(0.0, low), high)

    def propose() -> Tuple[B.Tensor, B.Tensor]:
        if mass > 0.3:
            values = draws.normal(*settings) * std + mean
            return values, (values < a) | (values > b)
        if math.isinf(high - low):  # An exponential step outwards from the one bound.
            rate = math.copysign(max(abs(peak), 1.0), peak)
            scores = peak - B.log(1 - draws.uniform(*settings)) / rate
            log_odds = (scores - rate) ** 2 * -0.5
        else:
            scores = draws.uniform(*settings) * (high - low) + low
            log_odds = (peak * peak - scores * scores) * 0.5
        return scores * std + mean, B.log(draws.uniform(*settings)) > log_odds

    values, rejected = propose()
    while B.to_numpy(rejected).any():
        others, also_rejected = propose()
        values, rejected = B.where(rejected, others, values), rejected & also_rejected
    return _fill(tensor, values)


@operation(writes=True)
def constant_(tensor: B.Tensor, val: float) -> B.Tensor:
    with no_grad():
        return views.write(tensor, as_operand(val, B.dtype(tensor), tensor))


@operation(writes=True)
def ones_(tensor: B.Tensor) -> B.Tensor:
    return constant_(tensor, 1)


@operation(writes=True)
def zeros_(tensor: B.Tensor) -> B.Tensor:
    return constant_(tensor, 0)


def _matrix_shape(tensor: B.Tensor) -> Tuple[int, ...]:
    if B.ndim(tensor) != 2:
        raise ValueError("Only tensors with 2 dimensions are supported")
    return B.shape(tensor)


@operation(writes=True)
def eye_(tensor: B.Tensor) -> B.Tensor:
    rows, columns = _matrix_shape(tensor)
    return _fill(tensor, B.reshape(B.arange(rows, tensor), (rows, 1)) == B.arange(columns, tensor))


@operation(writes=True)
def dirac_(tensor: B.Tensor, groups: int = 1) -> B.Tensor:
    if B.ndim(tensor) not in (3, 4, 5):
        raise ValueError("Only tensors with 3, 4, or 5 dimensions are supported")
    outputs, inputs, *sizes = B.shape(tensor)
    if outputs % groups:
        raise ValueError("dim 0 must be divisible by groups")
    marks = np.zeros((groups, outputs // groups, inputs, *sizes), np.float32)
    diagonal = np.arange(min(outputs // groups, inputs))
    marks[(slice(None), diagonal, diagonal, *(size // 2 for size in sizes))] = 1
    return _fill(tensor, B.from_numpy(marks.reshape(B.shape(tensor)), device=tensor))


def _calculate_fan_in_and_fan_out(tensor: B.Tensor) -> Tuple[int, int]:
    if B.ndim(tensor) < 2:
        raise ValueError(
            "Fan in and fan out can not be computed for tensor with fewer than 2 dimensions"
        )
    outputs, inputs, *field = B.shape(tensor)
    return inputs * product(field), outputs * product(field)


def _calculate_correct_fan(tensor: B.Tensor, mode: str) -> int:
    if mode.lower() not in ("fan_in", "fan_out"):
        raise ValueError(f"Mode {mode} not supported, please use one of ['fan_in', 'fan_out']")
    return _calculate_fan_in_and_fan_out(tensor)[mode.lower() == "fan_out"]


def _xavier_std(tensor: B.Tensor, gain: float) -> float:
    return gain * math.sqrt(2 / sum(_calculate_fan_in_and_fan_out(tensor)))


@operation(writes=True)
def xavier_uniform_(tensor: B.Tensor, gain: float = 1.0, generator: Any = None) -> B.Tensor:
    bound = math.sqrt(3) * _xavier_std(tensor, gain)
    return uniform_(tensor, -bound, bound, generator)


@operation(writes=True)
def xavier_normal_(tensor: B.Tensor, gain: float = 1.0, generator: Any = None) -> B.Tensor:
    return normal_(tensor, 0.0, _xavier_std(tensor, gain), generator)


def _kaiming_std(tensor: B.Tensor, a: float, mode: str, nonlinearity: str) -> float:
    return calculate_gain(nonlinearity, a) / math.sqrt(_calculate_correct_fan(tensor, mode) or 1)


@operation(writes=True)
def kaiming_uniform_(
    tensor: B.Tensor,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Any = None,
) -> B.Tensor:
    bound = math.sqrt(3) * _kaiming_std(tensor, a, mode, nonlinearity)
    return uniform_(tensor, -bound, bound, generator) if count_of(tensor) else tensor


@operation(writes=True)
def kaiming_normal_(
    tensor: B.Tensor,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Any = None,
) -> B.Tensor:
    std = _kaiming_std(tensor, a, mode, nonlinearity)
    return normal_(tensor, 0.0, std, generator) if count_of(tensor) else tensor


@operation(writes=True)
def orthogonal_(tensor: B.Tensor, gain: float = 1, generator: Any = None) -> B.Tensor:
    from ..linalg import qr  # Few programs need it, so it is not loaded with `nn`.

    if B.ndim(tensor) < 2:
        raise ValueError("Only tensors with 2 or more dimensions are supported")
    if not count_of(tensor):
        return tensor
    rows, columns = B.shape(tensor)[0], product(B.shape(tensor)[1:])
    tall = (1, 0) if rows < columns else (0, 1)
    q, r = qr(
        B.permute(
            draws.normal((rows, columns), _working_dtype(tensor), generator, device=tensor), tall
        )
    )
    steps = B.arange(min(rows, columns), tensor)
    q = where(r[steps, steps] < 0, -q, q)  # Makes the distribution uniform.
    return _fill(tensor, B.reshape(B.permute(q * gain, tall), B.shape(tensor)))


@operation(writes=True)
def sparse_(
    tensor: B.Tensor, sparsity: float, std: float = 0.01, generator: Any = None
) -> B.Tensor:
    rows, columns = _matrix_shape(tensor)
    values = draws.normal((rows, columns), B.dtype(tensor), generator, device=tensor) * std
    order = B.argsort(draws.uniform((columns, rows), dtypes.float64, generator, device=tensor), 1)
    is_zero = B.permute(B.argsort(order, 1), (1, 0)) < math.ceil(sparsity * rows)
    return _fill(tensor, where(is_zero, 0, values))


def _deprecated(function: Callable[..., B.Tensor]) -> Callable[..., B.Tensor]:
    @functools.wraps(function)
    def run(*args: Any, **kwargs: Any) -> B.Tensor:
        name = function.__name__
        warnings.warn(
            f"nn.init.{name[:-1]} is deprecated. Use {name}.", FutureWarning, stacklevel=2
        )
        return function(*args, **kwargs)

    return run


uniform = _deprecated(uniform_)
normal = _deprecated(normal_)
constant = _deprecated(constant_)
eye = _deprecated(eye_)
dirac = _deprecated(dirac_)
xavier_uniform = _deprecated(xavier_uniform_)
xavier_normal = _deprecated(xavier_normal_)
kaiming_uniform = _deprecated(kaiming_uniform_)
kaiming_normal = _deprecated(kaiming_normal_)
orthogonal = _deprecated(orthogonal_)
sparse = _deprecated(sparse_)
_no_grad_uniform_ = uniform_
_no_grad_normal_ = normal_
_no_grad_trunc_normal_ = trunc_normal_
_no_grad_fill_ = constant_
_no_grad_zero_ = zeros_
