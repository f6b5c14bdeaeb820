"""The short-time Fourier transform and its inverse."""

from typing import Any, Optional

from .. import _backend as B
from .. import fft
from .._core import dtypes
from .._core.operations import operation
from .._ops.complexes import view_as_real
from .._ops.pointwise import clamp
from .._ops.shorthand import (
    flat,
    holds_anywhere,
    insert_axis,
    is_complex_valued,
    move_axis,
    padded,
    require_rank,
    transposed,
)


def _extended(x: B.Tensor, margin: int, mode: str) -> B.Tensor:
    axis, size = B.ndim(x) - 1, B.shape(x)[-1]
    if mode == "constant":
        return padded(x, axis, margin, margin)
    positions = B.arange(size + 2 * margin, x) - margin
    if mode == "reflect" and margin < size:
        return B.take(x, axis, (size - 1) - B.absolute((size - 1) - B.absolute(positions)))
    if mode == "replicate":
        return B.take(x, axis, clamp(positions, 0, size - 1))
    if mode == "circular" and margin <= size:
        return B.take(x, axis, positions % size)
    raise RuntimeError(f"stft cannot pad {size} samples by {margin} in the mode {mode!r}")


def _centred_window(window: Any, length: Optional[int], n_fft: int, like: B.Tensor) -> B.Tensor:
    length = n_fft if length is None else length
    if window is None:
        window = B.full((length,), 1, dtypes.real_of(B.dtype(like)), like)
    if B.shape(window) != (length,) or not 0 < length <= n_fft:
        raise RuntimeError(f"expected a 1-D window of win_length={length}, at most n_fft={n_fft}")
    return padded(window, 0, (n_fft - length) // 2, (n_fft - length + 1) // 2)


def _frame_positions(frames: int, n_fft: int, hop: int, device: B.Device = None) -> B.Tensor:
    return flat(insert_axis(B.arange(frames, device), 1) * hop + B.arange(n_fft, device))


@operation(method=True, autocast="float32 on cpu")
def stft(
    input: B.Tensor,
    n_fft: int,
    hop_length: Optional[int] = None,
    win_length: Optional[int] = None,
    window: Any = None,
    center: bool = True,
    pad_mode: str = "reflect",
    normalized: bool = False,
    onesided: Optional[bool] = None,
    return_complex: Optional[bool] = None,
    align_to_window: Optional[bool] = None,
) -> B.Tensor:
    require_rank("stft", input, 1, 2)
    hop = n_fft // 4 if hop_length is None else hop_length
    x = _extended(input, n_fft // 2, pad_mode) if center else input
    if align_to_window:
        if center:
            raise RuntimeError("stft: align_to_window should only be set when center is False")
        x = _extended(x, (n_fft - (win_length or n_fft)) // 2, "constant")
    *batch, size = B.shape(x)
    if hop < 1 or not 0 < n_fft <= size:
        raise RuntimeError(f"stft needs hop_length > 0 and 0 < n_fft <= {size}")
    count = 1 + (size - n_fft) // hop
    frames = B.reshape(
        B.take(x, len(batch), _frame_positions(count, n_fft, hop, device=input)),
        (*batch, count, n_fft),
    )
    frames = frames * _centred_window(window, win_length, n_fft, x)
    is_real = not is_complex_valued(frames)
    if return_complex is None and is_real:
        raise RuntimeError("stft requires the return_complex parameter be given for real inputs")
    transform = fft.rfft if (is_real if onesided is None else onesided) else fft.fft
    spectrum = B.compact(transposed(transform(frames, norm="ortho" if normalized else None)))
    return view_as_real(spectrum) if return_complex is False else spectrum


@operation(method=True)
def istft(
    input: B.Tensor,
    n_fft: int,
    hop_length: Optional[int] = None,
    win_length: Optional[int] = None,
    window: Any = None,
    center: bool = True,
    normalized: bool = False,
    onesided: Optional[bool] = None,
    length: Optional[int] = None,
    return_complex: bool = False,
) -> B.Tensor:
    require_rank("istft", input, 2, 3)
    *batch, bins, count = B.shape(input)
    onesided = bins != n_fft if onesided is None else onesided
    if not is_complex_valued(input) or bins != (n_fft // 2 + 1 if onesided else n_fft):
        raise RuntimeError(f"istft needs a complex spectrogram whose bins fit n_fft={n_fft}")
    if onesided and return_complex:
        raise RuntimeError("istft cannot give a complex signal from a onesided spectrogram")
    hop = n_fft // 4 if hop_length is None else hop_length
    window = _centred_window(window, win_length, n_fft, input)
    transform = fft.ifft if return_complex else fft.irfft
    frames = transform(transposed(input), n_fft, -1, "ortho" if normalized else None) * window
    positions, size = _frame_positions(count, n_fft, hop, device=input), n_fft + hop * (count - 1)
    start = n_fft // 2 if center else 0
    stop = size - start if length is None else min(start + length, size)

    def overlapped(x: B.Tensor) -> B.Tensor:
        rows = move_axis(B.reshape(x, (*B.shape(x)[:-2], count * n_fft)), -1, 0)
        total = B.add_rows(B.full((size, *B.shape(rows)[1:]), 0, B.dtype(x), x), positions, rows)
        return move_axis(B.take_range(total, 0, start, stop), 0, -1)

    envelope = overlapped(B.broadcast_to(window * window, (count, n_fft)))
    if holds_anywhere(B.absolute(envelope) < 1e-11):
        raise RuntimeError("istft: the windows do not cover the whole signal")
    missing = 0 if length is None else start + length - stop
    return padded(overlapped(frames) / envelope, len(batch), 0, missing)
