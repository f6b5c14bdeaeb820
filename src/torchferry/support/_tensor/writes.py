"""Methods that overwrite a tensor, and those whose arguments differ from their function's."""

from typing import Any, Sequence

from .. import _backend as B
from .._core import devices, dtypes, views
from .._core.arguments import axis_of, broadcast, is_tensor
from .._core.operations import method
from .._core.promotion import as_operand
from .._ops import comparison, gamma, scattering, slicing
from .._ops.pointwise import _as_step
from .._ops.shorthand import is_differentiated
from . import indexing


@method(writes=True)
def copy_(self: B.Tensor, src: Any, non_blocking: bool = False) -> B.Tensor:
    source = as_operand(src, B.dtype(self), self)
    if B.accelerator_count():
        source = devices.place(source, devices.device_of(self))
    if is_differentiated(self) and is_differentiated(source):
        source = _as_step(broadcast(source, B.shape(self)), self)  # The old value gets zeros.
    return views.write(self, source)


@method(writes=True)
def fill_(self: B.Tensor, value: Any) -> B.Tensor:
    if is_tensor(value) and B.ndim(value):
        raise RuntimeError("fill_ only supports 0-dimension value tensor")
    return copy_(self, value)


@method(writes=True)
def zero_(self: B.Tensor) -> B.Tensor:
    return copy_(self, 0)


@method(writes=True)
def fill_diagonal_(self: B.Tensor, fill_value: Any, wrap: bool = False) -> B.Tensor:
    shape = B.shape(self)
    if len(shape) < 2 or (len(shape) > 2 and len(set(shape)) > 1):
        raise RuntimeError("fill_diagonal_ takes a matrix, or more dimensions of equal length")
    strides, offset = views.layout_of(self)
    # A tall matrix starts a new diagonal one row after each ends.
    for row in range(0, shape[0], shape[1] + 1) if wrap else [0]:
        length = min(shape[0] - row, *shape[1:])
        line = slicing.as_strided(self, [length], [sum(strides)], offset + row * strides[0])
        fill_(line, fill_value)
    return self


@method(writes=True)
def index_put_(
    self: B.Tensor, indices: Sequence[B.Tensor], values: B.Tensor, accumulate: bool = False
) -> B.Tensor:
    indexing.put(self, tuple(indices), values, accumulate)
    return self


@method(writes=True)
def index_copy_(self: B.Tensor, dim: int, index: B.Tensor, source: B.Tensor) -> B.Tensor:
    """Caches are filled with this, so it must not compute the whole result first."""
    shape = B.shape(self)
    axis = axis_of(dim, len(shape))
    rows = (*shape[:axis], *B.shape(index), *shape[axis + 1 :])
    is_plain = B.ndim(index) == 1 and B.dtype(index) is dtypes.int64 and not B.is_traced(index)
    if is_plain and B.shape(source) == rows and B.dtype(source) is B.dtype(self) and shape:
        indexing.put(self, (*[slice(None)] * axis, index), source)
        return self
    return views.write_result(self, scattering.index_copy(self, dim, index, source), source)


@method
def set_(self: B.Tensor, source: Any = None) -> B.Tensor:
    views.replace_data(self, B.full((0,), 0, B.dtype(self), self) if source is None else source)
    return self


@method
def where(self: B.Tensor, condition: B.Tensor, other: Any) -> B.Tensor:
    return comparison.where(condition, self, other)


@method(in_place=True)
def polygamma(self: B.Tensor, n: int) -> B.Tensor:
    return gamma.polygamma(n, self)
