"""Padding. A negative amount crops."""

from typing import Any, List, Optional, Sequence, Tuple

import numpy as np

from ... import _backend as B
from ..._core.arguments import sizes_of
from ..._core.autocasting import widened_on_cpu
from ..._core.kernels import kernel
from ..._core.operations import operation
from ._shared import table

_Margins = Sequence[Tuple[int, int]]  # Before and after, for every axis in order.


@kernel
def _pad_constant(x: B.Tensor, margins: _Margins, value: Any) -> B.Tensor:
    for axis, amounts in enumerate(margins):
        if any(amounts):
            shape = B.shape(x)
            before, after = (
                [B.full((*shape[:axis], amount, *shape[axis + 1 :]), value, B.dtype(x), x)]
                if amount
                else []
                for amount in amounts
            )
            x = B.concat([*before, x, *after], axis)
    return x


@kernel
def _pad_from_edges(x: B.Tensor, margins: _Margins, mode: str) -> B.Tensor:
    for axis, (before, after) in enumerate(margins):
        if before or after:
            size = int(B.shape(x)[axis])
            places = np.arange(-before, size + after)
            if mode == "reflect":
                places = size - 1 - np.abs(size - 1 - np.abs(places))
            places = places % size if mode == "circular" else places.clip(0, size - 1)
            x = B.take(x, axis, table(places, device=x))
    return x


def _cropped(x: B.Tensor, margins: _Margins) -> Tuple[B.Tensor, List[Tuple[int, int]]]:
    """`x` less the negative margins, and the margins that are left to add."""
    left = []
    for axis, amounts in enumerate(margins):
        # A size that is symbolic during an export is taken to pad.
        before, after = (-n if isinstance(n, int) and n < 0 else 0 for n in amounts)
        if before or after:
            size = B.shape(x)[axis]
            if isinstance(size, int) and before + after > size:
                raise RuntimeError(f"negative padding {amounts} exceeds the input size {size}")
            x = B.take_range(x, axis, before, size - after)
        left.append((0 if before else amounts[0], 0 if after else amounts[1]))
    return x, left


def _check_edges(shape: Sequence[int], margins: _Margins, padded: int, mode: str) -> None:
    if mode not in ("reflect", "replicate", "circular"):
        raise NotImplementedError(f"Unrecognised padding mode {mode}")
    if not 1 <= padded <= 3 or len(shape) - padded not in (1, 2):
        raise NotImplementedError(
            f"Padding size {2 * padded} is not supported for a {len(shape)}D input in mode {mode}"
        )
    for size, amounts in list(zip(shape, margins))[-padded:]:
        if isinstance(size, int):
            most = {"reflect": size - 1, "circular": size}.get(mode, max(amounts))
            if max(amounts) > most or not size or size + sum(amounts) < (mode != "circular"):
                raise RuntimeError(
                    f"Padding size {amounts} does not fit a dimension of {size} in mode {mode}"
                )


@operation
def pad(
    input: B.Tensor, pad: Sequence[int], mode: str = "constant", value: Optional[float] = None
) -> B.Tensor:
    amounts, rank = sizes_of([list(pad)]), B.ndim(input)
    if len(amounts) % 2 or len(amounts) > 2 * rank:
        raise RuntimeError(
            f"Padding length must be even and at most twice the input's {rank} dimensions, "
            f"but got {len(amounts)}"
        )
    pairs = list(zip(amounts[::2], amounts[1::2]))
    margins = [(0, 0)] * (rank - len(pairs)) + pairs[::-1]
    if mode != "constant":
        if value:
            raise RuntimeError(f'Padding mode "{mode}" doesn\'t take in value argument')
        _check_edges(B.shape(input), margins, len(pairs), mode)
    x = widened_on_cpu(input) if mode in ("reflect", "replicate") else input
    if mode in ("constant", "circular"):
        x, margins = _cropped(x, margins)
    if not any(map(any, margins)):
        return B.clone(x)
    if mode == "constant":
        return _pad_constant(x, margins, 0.0 if value is None else float(value))
    return _pad_from_edges(x, margins, mode)
