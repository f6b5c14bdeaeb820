"""Kernels that cut and join."""

from typing import Any, Sequence

from paddle import _C_ops as C

from ..coverage import any_dtype
from ..tensors import compact, is_traced
from ._ties import separate_steps


def _is_plain(x: Any) -> bool:
    return not is_traced(x) and x._numel() > 0


def split_sections(x: Any, sizes: Sequence[int], axis: int) -> Any:
    # One backward step for all the parts, where slices would each fill a whole gradient.
    if not _is_plain(x) or 0 in sizes or len(sizes) < 2 or x.stop_gradient:
        return NotImplemented
    return separate_steps(C.split(x, list(sizes), axis))


@any_dtype("stack")
def stack_new_axis(tensors: Sequence[Any], axis: int) -> Any:
    return C.stack(tensors, axis) if _is_plain(tensors[0]) else NotImplemented


@any_dtype("tile")
def tile_axes(x: Any, counts: Sequence[int]) -> Any:
    return (
        C.tile(x, list(counts)) if _is_plain(x) and all(counts) and x.ndim <= 6 else NotImplemented
    )


def reinterpret(x: Any, dtype: Any) -> Any:
    return C.view_dtype(compact(x), dtype)


@any_dtype("pow")
def power_of_number(x: Any, exponent: float) -> Any:
    return C.pow(x, exponent) if x.dtype.name == "FLOAT32" and exponent != 0.5 else NotImplemented
