"""Windows. Unlike those of `torch` itself, these are symmetric by default."""

import math
from typing import Any, Optional, Sequence

from ... import _backend as B
from ..._ops import windows
from ..._ops.creation import full
from ..._ops.windows import _cosines, _window


def general_cosine(M: int, *, a: Sequence[float], sym: bool = True, **options: Any) -> B.Tensor:
    return _window(_cosines([w * (-1) ** k for k, w in enumerate(a)]), M, not sym, **options)


def general_hamming(M: int, *, alpha: float = 0.54, **options: Any) -> B.Tensor:
    return general_cosine(M, a=[alpha, 1 - alpha], **options)


def hamming(M: int, **options: Any) -> B.Tensor:
    return general_hamming(M, alpha=0.54, **options)


def hann(M: int, **options: Any) -> B.Tensor:
    return general_hamming(M, alpha=0.5, **options)


def blackman(M: int, **options: Any) -> B.Tensor:
    return general_cosine(M, a=[0.42, 0.5, 0.08], **options)


def nuttall(M: int, **options: Any) -> B.Tensor:
    return general_cosine(M, a=[0.3635819, 0.4891775, 0.1365995, 0.0106411], **options)


def bartlett(M: int, *, sym: bool = True, **options: Any) -> B.Tensor:
    return windows.bartlett_window(M, not sym, **options)


def kaiser(M: int, *, beta: float = 12.0, sym: bool = True, **options: Any) -> B.Tensor:
    return windows.kaiser_window(M, not sym, beta, **options)


def _span(M: int, sym: bool) -> int:
    return M - 1 if sym else M


def cosine(M: int, *, sym: bool = True, **options: Any) -> B.Tensor:
    span = _span(M, sym)
    return _window(
        lambda t: B.sin((t * span + 0.5) * (math.pi / (span + 1))), M, not sym, **options
    )


def gaussian(M: int, *, std: float = 1.0, sym: bool = True, **options: Any) -> B.Tensor:
    if std <= 0:
        raise ValueError(f"Standard deviation must be positive, got: {std} instead.")
    span = _span(M, sym)
    return _window(lambda t: B.exp(((t - 0.5) * (span / std)) ** 2 / -2), M, not sym, **options)


def exponential(
    M: int, *, center: Optional[float] = None, tau: float = 1.0, sym: bool = True, **options: Any
) -> B.Tensor:
    if tau <= 0 or (sym and center is not None):
        raise ValueError("exponential needs tau > 0, and no center for a symmetric window")
    span = _span(M, sym)
    peak = span / 2 if center is None else center
    if M == 1 and center is not None:
        return full((1,), math.exp(-abs(center) / tau), **options)
    return _window(lambda t: B.exp(B.absolute(t * span - peak) / -tau), M, not sym, **options)
