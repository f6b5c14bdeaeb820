"""Fallbacks that work element by element, and random draws."""

import math
from typing import Any, Optional, Sequence

import mindspore as ms
import numpy as np
from mindspore import ops

from ._shared import along, constant
from .devices import fills

_COMPLEX_PARTS = {ms.complex64: ms.float32, ms.complex128: ms.float64}
_LARGEST = {
    ms.float16: 65504.0,
    ms.bfloat16: (2 - 2**-7) * 2.0**127,
    ms.float32: float(np.finfo("float32").max),
    ms.float64: float(np.finfo("float64").max),
}
_BERNOULLI_NUMBERS = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510)


def _widened(x: Any) -> Any:
    return ops.cast(x, ms.float32) if x.dtype in (ms.float16, ms.bfloat16) else x


def _unscaled(scaled: Any, x: Any) -> Any:
    root = ops.exp(ops.abs(x) / 2)  # In two halves, since the whole overflows before the result.
    return scaled * root * root


@fills("Ascend")
def bessel_i0(x: Any) -> Any:
    return _unscaled(ops.bessel_i0e(x), x)


@fills("Ascend")
def bessel_i1(x: Any) -> Any:
    return _unscaled(ops.bessel_i1e(x), x)


def _bessel_j(order: int, given: Any) -> Any:
    """Bessel's integral by the midpoint rule near 0, and Hankel's expansion beyond 25."""
    x = _widened(given)
    is_near = ops.abs(x) < 25
    angles = (np.arange(32) + 0.5) * math.pi / 32
    near = ops.expand_dims(ops.where(is_near, x, constant(0, x)), -1)
    integral = ops.mean(
        ops.cos(near * constant(np.sin(angles), x) - constant(order * angles, x)), -1
    )
    far = ops.where(is_near, constant(25, x), ops.abs(x))
    sums, term = [ops.ones_like(far), ops.zeros_like(far)], ops.ones_like(far)
    for k in range(1, 18):
        term = term * constant((4 * order**2 - (2 * k - 1) ** 2) / (8 * k), x) / far
        sums[k % 2] = sums[k % 2] + (term if k % 4 < 2 else -term)
    even, odd, cosine, sine = *sums, ops.cos(far), ops.sin(far)
    if order:
        wave = (even * (sine - cosine) + odd * (sine + cosine)) * ops.sign(x)
    else:
        wave = even * (sine + cosine) - odd * (sine - cosine)
    expansion = wave / ops.sqrt(far * constant(math.pi, x))
    return ops.cast(ops.where(is_near, integral, expansion), given.dtype)


@fills("Ascend")
def bessel_j0(x: Any) -> Any:
    return _bessel_j(0, x)


@fills("Ascend")
def bessel_j1(x: Any) -> Any:
    return _bessel_j(1, x)


@fills("Ascend")
def polygamma(n: Any, input: Any) -> Any:
    """The recurrence up to where the asymptotic series holds, then that series."""
    order, x = int(n), _widened(input)
    if order < 0:
        raise ValueError(f"n must not be negative, but got {order}")
    lowest = float(ops.amin(ops.where(ops.isfinite(x), x, constant(0, x)))) if x.size else 0
    steps = 12 + order + math.ceil(max(-lowest, 0))
    passed = ops.expand_dims(x, -1) + constant(range(steps), x)
    total, far = ops.sum(ops.pow(passed, constant(-order - 1, x)), -1), x + steps
    total = total + (ops.pow(far, constant(-order, x)) / order if order else -ops.log(far))
    total = total + ops.pow(far, constant(-order - 1, x)) / 2
    for k, number in enumerate(_BERNOULLI_NUMBERS, 1):
        weight = number * math.comb(2 * k + order - 1, order) / (2 * k)
        total = total + ops.pow(far, constant(-order - 2 * k, x)) * constant(weight, x)
    scale = constant((-1.0) ** (order + 1) * math.factorial(order), x)
    return ops.cast(total * scale, input.dtype)


@fills("Ascend")
def mish(x: Any) -> Any:
    wide = _widened(x)
    bounded = ops.where(wide > 20, constant(20, wide), wide)  # Beyond it the tanh is 1.
    return ops.cast(wide * ops.tanh(ops.log1p(ops.exp(bounded))), x.dtype)


@fills("Ascend")
def bias_add(input_x: Any, bias: Any) -> Any:
    if input_x.ndim < 2 or bias.shape != input_x.shape[1:2]:
        raise ValueError(f"a bias of shape {bias.shape} does not fit axis 1 of {input_x.shape}")
    return input_x + along(bias, 1, input_x.ndim)


@fills("GPU")
def logical_xor(input: Any, other: Any) -> Any:
    x, y = (
        ops.cast(v if isinstance(v, ms.Tensor) else ms.Tensor(v), ms.bool) for v in (input, other)
    )
    return ops.logical_and(ops.logical_or(x, y), ops.logical_not(ops.logical_and(x, y)))


@fills("GPU")
def nan_to_num(
    input: Any,
    nan: Optional[float] = None,
    posinf: Optional[float] = None,
    neginf: Optional[float] = None,
) -> Any:
    if input.dtype not in _LARGEST:
        return input
    largest = _LARGEST[input.dtype]
    above = constant(largest if posinf is None else posinf, input)
    below = constant(-largest if neginf is None else neginf, input)
    finite = ops.where(ops.isinf(input), ops.where(input > 0, above, below), input)
    return ops.where(ops.isnan(input), constant(nan or 0.0, input), finite)


class _Complex(ms.nn.Cell):
    """A cell, since MindSpore has no gradient for a complex product."""

    def construct(self, real_part: Any, imaginary_part: Any) -> Any:
        kind = ms.complex128 if real_part.dtype == ms.float64 else ms.complex64
        imaginary = ops.cast(imaginary_part, kind)
        return ops.cast(real_part, kind) + imaginary * constant(1j, imaginary)

    def bprop(self, real_part: Any, imaginary_part: Any, out: Any, dout: Any) -> Any:
        return real(dout), ops.imag(dout)


@fills("Ascend")
def real(input: Any) -> Any:
    return ops.cast(input, _COMPLEX_PARTS.get(input.dtype, input.dtype))


@fills("Ascend")
def conj(input: Any) -> Any:
    return _Complex()(real(input), -ops.imag(input)) if input.dtype in _COMPLEX_PARTS else input


@fills("Ascend")
def polar(abs: Any, angle: Any) -> Any:
    return _Complex()(abs * ops.cos(angle), abs * ops.sin(angle))


def _unit_draws(shape: Sequence[int], seed: Optional[int]) -> Any:
    return ops.reshape(ops.rand(max(math.prod(shape), 1), seed=seed), tuple(shape))


@fills("Ascend")
def bernoulli(input: Any, p: Any = 0.5, seed: Optional[int] = None) -> Any:
    chance = ops.cast(p if isinstance(p, ms.Tensor) else ms.Tensor(p), ms.float32)
    if not 0 <= float(ops.amin(chance)) <= float(ops.amax(chance)) <= 1:
        raise ValueError("p must be in [0, 1]")
    drawn = _unit_draws(input.shape, None if seed == -1 else seed)
    return ops.cast(ops.reshape(drawn < chance, input.shape), input.dtype)


@fills("Ascend")
def uniform(
    shape: Any, minval: Any, maxval: Any, seed: Optional[int] = None, dtype: Any = ms.float32
) -> Any:
    if dtype not in (ms.float32, ms.int32) or not minval.dtype == maxval.dtype == dtype:
        raise TypeError("minval and maxval must be tensors of `dtype`, which is float32 or int32")
    drawn = _unit_draws([int(size) for size in shape], seed)
    if dtype == ms.float32:
        return drawn * (maxval - minval) + minval
    steps = ops.cast(ops.floor(drawn * ops.cast(maxval - minval, ms.float32)), ms.int32)
    return ops.minimum(steps + minval, maxval - 1)


@fills("Ascend", "GPU")
def randperm(n: Any, seed: int = 0, offset: int = 0, dtype: Any = ms.int64) -> Any:
    if int(n) < 1:
        raise ValueError(f"n must be positive, but got {int(n)}")
    chosen = None if seed in (0, -1) and not offset else abs(seed) + offset
    return ops.cast(ops.argsort(_unit_draws([int(n)], chosen), 0), dtype)
