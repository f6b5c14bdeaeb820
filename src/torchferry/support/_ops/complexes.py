"""Complex numbers. A target that has them supplies the two conversions to and from pairs."""

import math

from .. import _backend as B
from .._core import dtypes, sharing
from .._core.arguments import broadcast, broadcast_shape
from .._core.kernels import kernel, no_kernel
from .._core.operations import operation
from .._core.promotion import floating
from .pointwise import _as_step, isnan, sign
from .shorthand import (
    choose,
    filled_like,
    is_complex_valued,
    require_same_dtype,
    stacked,
)
from .slicing import select
from .trigonometry import atan2


@kernel
def _pairs_to_complex(pairs: B.Tensor) -> B.Tensor:
    no_kernel("torch.view_as_complex")


@kernel
def _complex_to_pairs(x: B.Tensor) -> B.Tensor:
    no_kernel("torch.view_as_real")


def _from_pairs(pairs: B.Tensor) -> B.Tensor:
    if B.shape(pairs)[-1:] != (2,) or B.dtype(pairs) not in (dtypes.float32, dtypes.float64):
        raise RuntimeError("view_as_complex needs float32 or float64, with a last dimension of 2")
    return _pairs_to_complex(pairs)


@operation(autocast="float32 on cpu")
def view_as_complex(input: B.Tensor) -> B.Tensor:
    return sharing.reinterpreted(input, _from_pairs, _complex_to_pairs)


@operation
def view_as_real(input: B.Tensor) -> B.Tensor:
    if not is_complex_valued(input):
        raise RuntimeError("view_as_real is only supported for complex tensors")
    return sharing.reinterpreted(input, _complex_to_pairs, _pairs_to_complex)


def _part(x: B.Tensor, which: int) -> B.Tensor:
    return select(view_as_real(x), -1, which)


@operation
def real(input: B.Tensor) -> B.Tensor:
    return _part(input, 0) if is_complex_valued(input) else input


@operation
def imag(input: B.Tensor) -> B.Tensor:
    return _part(input, 1)


@operation
def complex(real: B.Tensor, imag: B.Tensor) -> B.Tensor:
    require_same_dtype("complex", real, imag)
    shape = broadcast_shape(B.shape(real), B.shape(imag))
    return _from_pairs(stacked([broadcast(real, shape), broadcast(imag, shape)], -1))


@operation(autocast="float32 on cpu")
def polar(abs: B.Tensor, angle: B.Tensor) -> B.Tensor:
    return complex(abs * B.cos(angle), abs * B.sin(angle))


@operation(method=True)
def conj(input: B.Tensor) -> B.Tensor:
    return complex(real(input), -imag(input)) if is_complex_valued(input) else input


@operation(method=True)
def angle(input: B.Tensor) -> B.Tensor:
    if is_complex_valued(input):
        return atan2(imag(input), real(input))
    x = floating(input)
    turned = choose(x < 0, filled_like(x, math.pi), 0)
    return _as_step(B.where(isnan(x), B.detach(x), turned), x)


@operation(method=True, in_place=True)
def sgn(input: B.Tensor) -> B.Tensor:
    if not is_complex_valued(input):
        return sign(input)
    size = B.absolute(input)
    return input / choose(size == 0, 1, size)


@operation(method=True)
def isreal(input: B.Tensor) -> B.Tensor:
    return (
        imag(input) == 0
        if is_complex_valued(input)
        else B.full(B.shape(input), True, dtypes.bool_, input)
    )


@operation(method=True)
def is_conj(input: B.Tensor) -> bool:
    """Conjugation and negation are never deferred here."""
    return False


@operation(method=True)
def resolve_conj(input: B.Tensor) -> B.Tensor:
    return input


conj_physical = operation(conj, method=True, in_place=True)
is_neg = is_conj
resolve_neg = resolve_conj
