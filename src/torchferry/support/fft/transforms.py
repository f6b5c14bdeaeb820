"""Discrete Fourier transforms. Each is built from one unscaled complex transform along an axis."""

import math
from typing import Any, List, Optional, Sequence, Tuple

from .. import _backend as B
from .._core import dtypes
from .._core.arguments import axes_of, product, sizes_of
from .._core.kernels import kernel
from .._core.operations import operation
from .._core.promotion import cast, floating, is_narrow_float
from .._ops.complexes import complex, conj, imag, real
from .._ops.creation import _finish
from .._ops.rearranging import roll
from .._ops.shorthand import (
    dtype_name,
    filled_like,
    insert_axis,
    is_complex_valued,
    move_axis,
    padded,
    require_real,
    reversed_along,
)


@kernel
def _fourier(x: B.Tensor, axis: int, inverse: bool) -> B.Tensor:
    size, rows = B.shape(x)[axis], move_axis(x, axis, -1)
    turns = cast(insert_axis(B.arange(size, x), 1) * B.arange(size, x) % size, dtypes.float64)
    angles = turns * ((2 if inverse else -2) * math.pi / size)
    cosine, sine = [cast(f(angles), dtypes.real_of(B.dtype(x))) for f in (B.cos, B.sin)]
    a, b = real(rows), imag(rows)
    return move_axis(complex(a @ cosine - b @ sine, a @ sine + b @ cosine), -1, axis)


def _fitted(x: B.Tensor, axis: int, size: int) -> B.Tensor:
    present = B.shape(x)[axis]
    if present == size:
        return x
    return B.take_range(x, axis, 0, size) if size < present else padded(x, axis, 0, size - present)


def _plan(x: B.Tensor, s: Any, dim: Any, from_half: bool) -> Tuple[List[int], List[int]]:
    """The axes, and the length of the signal along each."""
    rank = B.ndim(x)
    wanted = None if s is None else sizes_of([s])
    if dim is None:
        dim = list(range(rank if wanted is None else len(wanted)))
        dim = [axis - len(dim) for axis in dim]
    axes = axes_of(dim, rank)
    if not rank or (wanted is not None and len(wanted) != len(axes)):
        raise RuntimeError("a Fourier transform needs an axis, and one size for each dim")
    sizes = [B.shape(x)[axis] for axis in axes]
    if from_half:
        sizes[-1] = 2 * (sizes[-1] - 1)
    sizes = [own if size == -1 else size for own, size in zip(sizes, wanted or sizes)]
    if any(size < 1 for size in sizes):
        raise RuntimeError(f"Invalid number of data points ({sizes}) specified")
    return axes, sizes


def _as_complex(x: B.Tensor) -> B.Tensor:
    if is_narrow_float(B.dtype(x)):
        raise RuntimeError(f"Unsupported dtype {dtype_name(x)}")
    if is_complex_valued(x):
        return x
    x = floating(x)
    return complex(x, filled_like(x, 0))


def _along(x: B.Tensor, axis: int, size: int, inverse: bool) -> B.Tensor:
    return _fourier(_fitted(x, axis, size), axis, inverse)


def _whole(x: B.Tensor, axes: Sequence[int], sizes: Sequence[int], inverse: bool) -> B.Tensor:
    x = _as_complex(x)
    for axis, size in zip(axes, sizes):
        x = _along(x, axis, size, inverse)
    return x


def _to_half(x: B.Tensor, axes: Sequence[int], sizes: Sequence[int], inverse: bool) -> B.Tensor:
    require_real("this transform", x)
    half = _fitted(_whole(x, axes[-1:], sizes[-1:], inverse), axes[-1], sizes[-1] // 2 + 1)
    return _whole(half, axes[:-1], sizes[:-1], inverse)


def _from_half(x: B.Tensor, axes: Sequence[int], sizes: Sequence[int], inverse: bool) -> B.Tensor:
    axis, size = axes[-1], sizes[-1]
    half = _whole(_fitted(x, axis, size // 2 + 1), axes[:-1], sizes[:-1], inverse)
    mirror = conj(reversed_along(B.take_range(half, axis, 1, (size + 1) // 2), axis))
    return real(_fourier(B.concat([half, mirror], axis), axis, inverse))


def _transform(kind: Any, inverse: bool, x: B.Tensor, s: Any, dim: Any, norm: Any) -> B.Tensor:
    exponents = {None: inverse, "backward": inverse, "forward": not inverse, "ortho": 0.5}
    if norm not in exponents:
        raise RuntimeError(f"Invalid normalization mode: {norm!r}")
    axes, sizes = _plan(x, s, dim, kind is _from_half)
    result = kind(x, axes, sizes, inverse)
    return B.compact(result * product(sizes) ** -exponents[norm] if exponents[norm] else result)


def _family(kind: Any, inverse: bool) -> Any:
    """A transform over one axis, over two, and over any number."""

    def one(input: B.Tensor, n: Any = None, dim: int = -1, norm: Optional[str] = None) -> B.Tensor:
        return _transform(kind, inverse, input, n, dim, norm)

    def two(input: B.Tensor, s: Any = None, dim: Any = (-2, -1), norm: Any = None) -> B.Tensor:
        return _transform(kind, inverse, input, s, dim, norm)

    def many(input: B.Tensor, s: Any = None, dim: Any = None, norm: Any = None) -> B.Tensor:
        return _transform(kind, inverse, input, s, dim, norm)

    return [operation(each, autocast="float32 on cpu") for each in (one, two, many)]


fft, fft2, fftn = _family(_whole, inverse=False)
ifft, ifft2, ifftn = _family(_whole, inverse=True)
rfft, rfft2, rfftn = _family(_to_half, inverse=False)
ihfft, ihfft2, ihfftn = _family(_to_half, inverse=True)
hfft, hfft2, hfftn = _family(_from_half, inverse=False)
irfft, irfft2, irfftn = _family(_from_half, inverse=True)


def _frequencies(cycles: B.Tensor, span: float, dtype: Any = None, **options: Any) -> B.Tensor:
    return _finish(cast(cast(cycles, dtypes.float64) / span, dtypes.or_default(dtype)), **options)


@operation(factory=True)
def fftfreq(n: int, d: float = 1.0, **options: Any) -> B.Tensor:
    return _frequencies((B.arange(n) + n // 2) % (n or 1) - n // 2, n * d, **options)


@operation(factory=True)
def rfftfreq(n: int, d: float = 1.0, **options: Any) -> B.Tensor:
    return _frequencies(B.arange(n // 2 + 1), n * d, **options)


def _shifted(x: B.Tensor, dim: Any, direction: int) -> B.Tensor:
    axes = list(range(B.ndim(x))) if dim is None else axes_of(dim, B.ndim(x))
    return (
        roll(x, [B.shape(x)[axis] // 2 * direction for axis in axes], axes) if axes else B.clone(x)
    )


@operation
def fftshift(input: B.Tensor, dim: Any = None) -> B.Tensor:
    return _shifted(input, dim, 1)


@operation
def ifftshift(input: B.Tensor, dim: Any = None) -> B.Tensor:
    return _shifted(input, dim, -1)
