"""Exponentials and logarithms beyond `exp` and `log`."""

import math
from typing import Any, Optional

from .. import _backend as B
from .._base.errors import refuse
from .._core import dtypes
from .._core.kernels import kernel
from .._core.operations import operation
from .._core.promotion import (
    as_operand,
    cast,
    computed_in_float32,
    first_tensor,
    floating,
    promote_to_floating,
    result_type,
)
from .._core.results import named_result
from .pointwise import isfinite, isinf
from .shorthand import choose, is_floating, require_inexact, with_gradient_of

_Frexp = named_result("frexp", "mantissa exponent")


@kernel
@computed_in_float32
def _log1p(x: B.Tensor) -> B.Tensor:
    # Corrects the rounding of 1 + x to first order.
    whole = x + 1
    error = B.detach((whole - 1 - x) / whole)
    return B.log(whole) - choose(isfinite(error), error, 0)


@operation(method=True, in_place=True, autocast="float32 on cuda")
def log1p(input: B.Tensor) -> B.Tensor:
    return _log1p(floating(input))


@kernel
@computed_in_float32
def _expm1(x: B.Tensor) -> B.Tensor:
    grown = B.exp(x)
    return B.where(
        B.absolute(x) < 1, B.tanh(x * 0.5) * (choose(isinf(grown), 0, grown) + 1), grown - 1
    )


@operation(method=True, in_place=True, autocast="float32 on cuda")
def expm1(input: B.Tensor) -> B.Tensor:
    return _expm1(floating(input))


def _log_in_base(x: B.Tensor, base: float) -> B.Tensor:
    """Exact at powers of the base, since code rounds these logarithms to count levels."""
    result = B.log(x) / math.log(base)
    if not is_floating(x):
        return result
    nearest = B.floor(B.detach(result) + 0.5)
    is_power = B.power(as_operand(base, B.dtype(x), x), nearest) == x
    return B.where(is_power & isfinite(nearest), with_gradient_of(nearest, result), result)


@kernel
@computed_in_float32
def _log2(x: B.Tensor) -> B.Tensor:
    return _log_in_base(x, 2.0)


@kernel
@computed_in_float32
def _log10(x: B.Tensor) -> B.Tensor:
    return _log_in_base(x, 10.0)


@operation(method=True, in_place=True, autocast="float32 on cuda")
def log2(input: B.Tensor) -> B.Tensor:
    return _log2(floating(input))


@operation(method=True, in_place=True, autocast="float32 on cuda")
def log10(input: B.Tensor) -> B.Tensor:
    return _log10(floating(input))


@operation(method=True, in_place=True)
def exp2(input: B.Tensor) -> B.Tensor:
    return B.power(*promote_to_floating(2, input))


@operation(method=True, in_place=True)
def ldexp(input: B.Tensor, other: B.Tensor) -> B.Tensor:
    x, exponent = promote_to_floating(input, other)
    return x * exp2(exponent)


@operation(method=True)
def frexp(input: B.Tensor) -> Any:
    require_inexact("frexp", input)
    x = cast(input, dtypes.float64)
    size = B.absolute(B.detach(x))
    size = choose(isfinite(size) & (size != 0), size, 0.5)
    exponent = B.floor(log2(size))
    exponent = exponent + cast(size >= exp2(exponent), dtypes.float64)
    mantissa = x / exp2(exponent - 1) / 2
    return _Frexp(cast(mantissa, B.dtype(input)), B.cast(exponent, dtypes.int32))


@operation(method=True, in_place=True)
def float_power(input: Any, exponent: Any) -> B.Tensor:
    is_complex = dtypes.traits(result_type(input, exponent)).kind == dtypes.COMPLEX
    dtype = dtypes.complex128 if is_complex else dtypes.float64
    return as_operand(input, dtype, first_tensor(input, exponent)) ** as_operand(
        exponent, dtype, first_tensor(input, exponent)
    )


@computed_in_float32
def _logaddexp(x: B.Tensor, y: B.Tensor, scale: float) -> B.Tensor:
    if not is_floating(x):
        refuse("torch.logaddexp", "it is not ported for complex input. Write log(exp(a) + exp(b)).")
    first = x >= y
    high, low = B.where(first, x, y), B.where(first, y, x)
    gap = choose(isinf(x) & (x == y), 0, low - high)
    return high + _log1p(B.exp(gap * scale)) / scale


@operation(method=True)
def logaddexp(input: B.Tensor, other: B.Tensor) -> B.Tensor:
    return _logaddexp(*promote_to_floating(input, other), 1.0)


@operation(method=True)
def logaddexp2(input: B.Tensor, other: B.Tensor) -> B.Tensor:
    return _logaddexp(*promote_to_floating(input, other), math.log(2))


def _times_log(x: Any, y: Any, logarithm: Any, pole: float) -> B.Tensor:
    """`x * logarithm(y)`, which is 0 wherever `x` is."""
    x, y = promote_to_floating(x, y)
    ignored = (x == 0) & ((y <= pole) | isinf(y))
    return x * logarithm(choose(ignored, pole + 1, y))


@operation(method=True, in_place=True)
def xlogy(input: Any, other: Any) -> B.Tensor:
    return _times_log(input, other, B.log, 0.0)


@computed_in_float32
def _logit(x: B.Tensor, eps: Optional[float]) -> B.Tensor:
    if eps is not None and eps >= 0:
        x = choose(x < eps, eps, choose(x > 1 - eps, 1 - eps, x))
    return B.log(x) - _log1p(-x)


@operation(method=True, in_place=True)
def logit(input: B.Tensor, eps: Optional[float] = None) -> B.Tensor:
    return _logit(floating(input), eps)
