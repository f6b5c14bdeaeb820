"""Window functions."""

import math
from typing import Any, Callable, Sequence

from .. import _backend as B
from .._core import dtypes
from .._core.operations import operation
from .._core.promotion import cast
from .bessel import i0
from .creation import _finish


def _window(
    shape: Callable[[B.Tensor], B.Tensor],
    length: int,
    periodic: bool,
    dtype: Any = None,
    **options: Any,
) -> B.Tensor:
    """`shape` maps positions from 0 to 1 to weights."""
    if length < 0:
        raise RuntimeError(f"a window needs a length that is not negative, not {length}")
    if length <= 1:
        return _finish(B.full((length,), 1, dtypes.or_default(dtype)), **options)
    positions = cast(B.arange(length), dtypes.float64) / (length if periodic else length - 1)
    return _finish(cast(shape(positions), dtypes.or_default(dtype)), **options)


def _cosines(weights: Sequence[float]) -> Callable[[B.Tensor], Any]:
    return lambda t: sum(B.cos(t * (2 * math.pi * k)) * w for k, w in enumerate(weights))


@operation(factory=True)
def hamming_window(
    window_length: int,
    periodic: bool = True,
    alpha: float = 0.54,
    beta: float = 0.46,
    **options: Any,
) -> B.Tensor:
    return _window(_cosines([alpha, -beta]), window_length, periodic, **options)


@operation(factory=True)
def hann_window(window_length: int, periodic: bool = True, **options: Any) -> B.Tensor:
    return hamming_window(window_length, periodic, 0.5, 0.5, **options)


@operation(factory=True)
def blackman_window(window_length: int, periodic: bool = True, **options: Any) -> B.Tensor:
    return _window(_cosines([0.42, -0.5, 0.08]), window_length, periodic, **options)


@operation(factory=True)
def bartlett_window(window_length: int, periodic: bool = True, **options: Any) -> B.Tensor:
    return _window(lambda t: 1 - B.absolute(t * 2 - 1), window_length, periodic, **options)


@operation(factory=True)
def kaiser_window(
    window_length: int, periodic: bool = True, beta: float = 12.0, **options: Any
) -> B.Tensor:
    def shape(t: B.Tensor) -> B.Tensor:
        return i0(B.sqrt(t * (1 - t)) * (2 * beta)) / i0(B.full((), beta, dtypes.float64, t))

    return _window(shape, window_length, periodic, **options)
