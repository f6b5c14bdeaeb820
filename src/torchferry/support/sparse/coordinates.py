"""A sparse tensor: two of the target's dense ones, for the positions and for the values."""

from typing import Any, Callable, Dict, Optional, Sequence, Tuple

from .. import _backend as B
from .._base.errors import refuse
from .._core import devices, dtypes
from .._core.arguments import axis_of, product
from .._core.operations import methods
from .._core.results import Size
from .._core.stand_ins import Sparse
from .._ops import conversion, creation, rearranging, reductions, searching
from .._ops.shorthand import holds_anywhere, stacked


def rule(*names: str) -> Callable[[Any], Any]:
    """Marks what answers these functions, methods and operators when an operand is sparse."""

    def register(function: Any) -> Any:
        SparseTensor.rules.update(dict.fromkeys(names, function))
        return function

    return register


def sums_by_row(rows: B.Tensor, index: B.Tensor, count: int) -> B.Tensor:
    return B.add_rows(B.full((count, *B.shape(rows)[1:]), 0, B.dtype(rows), rows), index, rows)


def offsets_of(positions: Any, sizes: Sequence[int]) -> B.Tensor:
    """Each column of `positions` as one number, in row-major order."""
    offsets = B.full(B.shape(positions)[1:], 0, dtypes.int64, positions)
    for axis in range(B.shape(positions)[0]):
        offsets = offsets * sizes[axis] + positions[axis]
    return offsets


def matching_pairs(left: B.Tensor, right: B.Tensor) -> Tuple[B.Tensor, B.Tensor]:
    """Every pair of places at which these two vectors hold the same number."""
    order = B.argsort(right, 0)
    first, last = (searching.searchsorted(right[order], left, right=side) for side in (False, True))
    counts = last - first
    ours = rearranging.repeat_interleave(B.arange(B.shape(left)[0], left), counts)
    return ours, order[B.arange(B.shape(ours)[0], left) + (last - B.cumsum(counts, 0))[ours]]


class SparseTensor(Sparse):
    rules: Dict[str, Callable[..., Any]] = {}
    description, advice = "a sparse tensor", "it is not ported. Call to_dense() first."
    is_sparse, is_sparse_csr, is_meta = True, False, False
    layout = conversion.sparse_coo

    def __init__(self, positions: Any, entries: Any, shape: Sequence[int], merged: bool) -> None:
        self._positions, self._entries, self._merged = positions, entries, merged
        self.shape = Size(shape)

    def __repr__(self) -> str:
        return f"sparse tensor of shape {list(self.shape)}, with {self._nnz()} entries"

    dtype = property(lambda self: B.dtype(self._entries))
    device = property(lambda self: devices.device_of(self._entries))
    is_cuda = property(lambda self: self.device.type == "cuda")
    data = property(lambda self: self.detach())
    T = property(lambda self: self.permute(*range(self.ndim)[::-1]))
    requires_grad = property(lambda self: B.requires_grad(self._entries))

    def with_entries(self, entries: B.Tensor) -> "SparseTensor":
        positions = devices.place(self._positions, devices.device_of(entries))
        return SparseTensor(positions, entries, self.shape, self._merged)

    def sparse_axis(self, dim: int, what: str) -> int:
        axis = axis_of(dim, self.ndim)
        if axis >= self.sparse_dim():
            self.refuse(f"{what} along a dense axis")
        return axis

    def offsets(self) -> B.Tensor:
        return offsets_of(self._positions, self.shape)

    def _indices(self) -> B.Tensor:
        return self._positions

    def _values(self) -> B.Tensor:
        return conversion.detach(self._entries)

    def _nnz(self) -> int:
        return B.shape(self._entries)[0]

    def _require_merged(self, part: str) -> "SparseTensor":
        if not self._merged:
            raise RuntimeError(f"Cannot get {part} on an uncoalesced tensor: call coalesce() first")
        return self

    def indices(self) -> B.Tensor:
        return self._require_merged("indices")._positions

    def values(self) -> B.Tensor:
        return self._require_merged("values")._entries

    def size(self, dim: Optional[int] = None) -> Any:
        return self.shape if dim is None else self.shape[axis_of(dim, self.ndim)]

    def dim(self) -> int:
        return self.ndim

    def sparse_dim(self) -> int:
        return B.shape(self._positions)[0]

    def dense_dim(self) -> int:
        return self.ndim - self.sparse_dim()

    def is_coalesced(self) -> bool:
        return self._merged

    def coalesce(self) -> "SparseTensor":
        if self._merged:
            return self
        offsets, slots = searching.unique(self.offsets(), return_inverse=True)
        entries = sums_by_row(self._entries, slots, B.shape(offsets)[0])
        positions = _unravelled(offsets, self.shape[: self.sparse_dim()])
        return SparseTensor(positions, entries, self.shape, True)

    def to_dense(self) -> B.Tensor:
        count = product(self.shape[: self.sparse_dim()])
        return B.reshape(sums_by_row(self._entries, self.offsets(), count), self.shape)

    def to_sparse(self) -> "SparseTensor":
        return self


rule("numel", "nelement")(lambda input: product(input.shape))
rule("is_floating_point")(lambda input: methods["is_floating_point"](input._entries))


@rule("copy_")
def _overwrite(self: Any, other: Any, non_blocking: bool = False) -> SparseTensor:
    if not isinstance(self, SparseTensor) or not isinstance(other, SparseTensor):
        raise RuntimeError("copy_() between dense and sparse Tensors is not implemented")
    entries = methods["to"](other._entries, self.device, self.dtype, copy=True)
    vars(self).update(vars(other.with_entries(entries)))
    return self


def _unravelled(offsets: B.Tensor, sizes: Sequence[int]) -> B.Tensor:
    return stacked([offsets // product(sizes[n + 1 :]) % size for n, size in enumerate(sizes)], 0)


def from_parts(positions: Any, entries: B.Tensor, size: Any, merged: bool) -> SparseTensor:
    positions = creation.as_tensor(positions, dtypes.int64, devices.device_of(entries))
    if B.ndim(positions) != 2 or B.shape(positions)[1:] != B.shape(entries)[:1]:
        raise RuntimeError("indices must have a row for each axis, and a column for each value")
    axes, count = B.shape(positions)
    if size is None:
        largest = B.to_numpy(positions).max(1, initial=-1)
        size = (*(largest + 1).tolist(), *B.shape(entries)[1:])
    size = Size(size)
    if len(size) < axes or size[axes:] != B.shape(entries)[1:]:
        raise RuntimeError(f"size {list(size)} does not fit these indices and values")
    limits = creation.tensor(size[:axes], device=devices.device_of(positions))[:, None]
    if holds_anywhere((positions < 0) | (positions >= limits)):
        raise RuntimeError(f"an index lies outside size {list(size)}")
    return SparseTensor(positions, entries, size, merged or count < 2)


def from_dense(x: B.Tensor, axes: int) -> SparseTensor:
    if not 0 < axes <= B.ndim(x):
        refuse("to_sparse", f"choose from 1 to {B.ndim(x)} sparse axes, or keep this tensor dense.")
    outer, inner = B.shape(x)[:axes], B.shape(x)[axes:]
    rows = B.reshape(x, (product(outer), *inner))
    is_filled = reductions.any(B.reshape(rows != 0, (product(outer), product(inner))), 1)
    offsets = B.nonzero(is_filled)
    return SparseTensor(_unravelled(offsets, outer), B.take(rows, 0, offsets), B.shape(x), True)
