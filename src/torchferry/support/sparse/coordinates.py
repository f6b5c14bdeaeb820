"""A sparse tensor: two of the target's dense ones, for the positions and for the values."""

from typing import Any, Callable, Dict, NoReturn, Optional, Sequence

from .. import _backend as B
from .._core import devices, dtypes, views
from .._core.arguments import axis_of, broadcast, is_tensor, product
from .._core.errors import refuse
from .._core.promotion import cast
from .._core.results import Size
from .._core.sparse_operands import Sparse
from .._ops import conversion, creation, reductions, searching
from .._ops.shorthand import holds_anywhere, require_same_dtype, stacked, transposed
from .._tensor.names import ATTRIBUTES
from .._tensor.table import method_named

_BUILT_ON_PRODUCTS = ("addmm", "addmv")
_OPERATORS = {
    **dict.fromkeys(("matmul", "mm", "mv", "spmm", "__matmul__"), "matmul"),
    **{form % name: name for name in ("add", "mul") for form in ("%s", "%s_", "__%s__", "__i%s__")},
    **dict.fromkeys(("__sub__", "__isub__"), "sub"),
}


def _refuse(what: str) -> NoReturn:
    refuse(f"{what} of a sparse tensor", "it is not ported. Call to_dense() first.")


def _of_values(name: str) -> Callable[..., "SparseTensor"]:
    """A method that is right entry by entry, even where a position repeats."""

    def method(self: "SparseTensor", *args: Any, **kwargs: Any) -> "SparseTensor":
        return self._with(method_named(name)(self._entries, *args, **kwargs))  # type: ignore[misc]

    return method


def _sums_by_row(rows: B.Tensor, index: B.Tensor, count: int) -> B.Tensor:
    return B.add_rows(B.full((count, *B.shape(rows)[1:]), 0, B.dtype(rows)), index, rows)


class SparseTensor(Sparse):
    is_sparse = True
    layout = conversion.sparse_coo
    __array_ufunc__ = None

    def __init__(self, positions: Any, entries: Any, shape: Sequence[int], merged: bool) -> None:
        self._positions, self._entries, self._merged = positions, entries, merged
        self.shape = Size(shape)

    def answer(self, operation: Any, args: Sequence[Any], kwargs: Dict[str, Any]) -> Any:
        name = operation.__name__
        if name in _BUILT_ON_PRODUCTS:
            return operation.run(args, kwargs)
        if name in _OPERATORS and not kwargs and len(args) == 2:
            left, right = args
            if left is not self:
                result = self.reflected(_OPERATORS[name], left)
                return views.write_result(left, result) if operation.writes else result
            return getattr(self, f"__{_OPERATORS[name]}__")(right)
        if args and args[0] is self and name in vars(SparseTensor):
            return getattr(self, name)(*args[1:], **kwargs)
        _refuse(name)

    def __getattr__(self, name: str) -> Any:
        if method_named(name) or name in ATTRIBUTES:
            _refuse(name)
        raise AttributeError(f"a sparse tensor has no attribute {name!r}")

    def __repr__(self) -> str:
        return f"sparse tensor of shape {list(self.shape)}, with {self._nnz()} entries"

    def _unported_operator(self, *operands: Any) -> NoReturn:
        _refuse("this operator")

    # Python's own answers to these would be wrong in silence.
    __eq__ = __ne__ = __bool__ = __getitem__ = __setitem__ = __pow__ = _unported_operator
    __iadd__ = __imul__ = __itruediv__ = _unported_operator
    __hash__ = object.__hash__

    dtype = property(lambda self: B.dtype(self._entries))
    device = property(lambda self: devices.device_of(self._entries))
    is_cuda = property(lambda self: self.device.type == "cuda")
    ndim = property(lambda self: len(self.shape))
    T = property(lambda self: self.t())

    @property
    def requires_grad(self) -> bool:
        return B.requires_grad(self._entries)

    def _with(self, entries: B.Tensor) -> "SparseTensor":
        positions = devices.place(self._positions, devices.device_of(entries))
        return SparseTensor(positions, entries, self.shape, self._merged)

    def _indices(self) -> B.Tensor:
        return self._positions

    def _values(self) -> B.Tensor:
        return conversion.detach(self._entries)

    def _nnz(self) -> int:
        return B.shape(self._entries)[0]

    def _offsets(self) -> B.Tensor:
        offsets = B.full((self._nnz(),), 0, dtypes.int64)
        for size, along in zip(self.shape, self._positions):
            offsets = offsets * size + along
        return offsets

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
        return len(self.shape)

    def sparse_dim(self) -> int:
        return B.shape(self._positions)[0]

    def is_coalesced(self) -> bool:
        return self._merged

    def coalesce(self) -> "SparseTensor":
        if self._merged:
            return self
        offsets, slots = searching.unique(self._offsets(), return_inverse=True)
        entries = _sums_by_row(self._entries, slots, B.shape(offsets)[0])
        return SparseTensor(
            _unravelled(offsets, self.shape[: self.sparse_dim()]), entries, self.shape, True
        )

    def to_dense(self) -> B.Tensor:
        count = product(self.shape[: self.sparse_dim()])
        return B.reshape(_sums_by_row(self._entries, self._offsets(), count), self.shape)

    def to_sparse(self) -> "SparseTensor":
        return self

    def transpose(self, dim0: int, dim1: int) -> "SparseTensor":
        order = list(range(self.ndim))
        first, second = axis_of(dim0, self.ndim), axis_of(dim1, self.ndim)
        if max(first, second) >= self.sparse_dim():
            _refuse("transposing a dense axis")
        order[first], order[second] = second, first
        positions = stacked([self._positions[axis] for axis in order[: self.sparse_dim()]], 0)
        return SparseTensor(positions, self._entries, [self.shape[axis] for axis in order], False)

    def t(self) -> "SparseTensor":
        return self.transpose(0, -1)

    def matmul(self, other: Any) -> B.Tensor:
        if self.ndim != 2 or self.sparse_dim() != 2 or not is_tensor(other) or B.ndim(other) > 2:
            _refuse("this product")
        if B.shape(other)[:1] != self.shape[1:]:
            raise RuntimeError(f"{self!r} cannot multiply shape {list(B.shape(other))}")
        require_same_dtype("a sparse product", self._entries, other)
        rows, columns = self._positions
        weights = self._entries[:, None] if B.ndim(other) == 2 else self._entries
        return _sums_by_row(weights * B.take(other, 0, columns), rows, self.shape[0])

    def reflected(self, operator: str, dense: B.Tensor) -> Any:
        """`dense <operator> self`."""
        if operator == "matmul" and B.ndim(dense) == 2:
            return transposed(self.t().matmul(transposed(dense)))
        if operator in ("add", "sub"):
            return dense + (self if operator == "add" else -self).to_dense()
        return self * dense if operator == "mul" else _refuse("this operator")

    def __mul__(self, factor: Any) -> "SparseTensor":
        if isinstance(factor, Sparse):
            _refuse("multiplying by another")
        if is_tensor(factor) and B.ndim(factor):
            factor = broadcast(factor, self.shape)[tuple(self._positions)]
        return self._with(self._entries * factor)

    def __truediv__(self, divisor: Any) -> "SparseTensor":
        if getattr(divisor, "ndim", 0):
            raise RuntimeError("a sparse tensor can be divided only by a number")
        return self._with(self._entries / divisor)

    def sum(self, *dims: Any, **options: Any) -> B.Tensor:
        if dims or options:
            refuse("sum of a sparse tensor along an axis", "use torch.sparse.sum.")
        return reductions.sum(self._entries)

    def __add__(self, other: Any) -> "SparseTensor":
        if not isinstance(other, SparseTensor):
            raise RuntimeError("add(sparse, dense) is not supported. Use add(dense, sparse).")
        if (self.shape, self.sparse_dim()) != (other.shape, other.sparse_dim()):
            raise RuntimeError(f"{self!r} and {other!r} cannot be added")
        dtype = conversion.promote_types(self.dtype, other.dtype)
        positions = B.concat([self._positions, other._positions], 1)
        entries = B.concat([cast(self._entries, dtype), cast(other._entries, dtype)], 0)
        return SparseTensor(positions, entries, self.shape, False).coalesce()

    mm = __matmul__ = matmul
    __rmul__ = __mul__
    __neg__ = _of_values("neg")
    clone, detach, to, cpu, cuda = map(_of_values, ("clone", "detach", "to", "cpu", "cuda"))
    float, double, half, type_as = map(_of_values, ("float", "double", "half", "type_as"))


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
