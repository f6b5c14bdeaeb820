"""The old constructors of sparse tensors, and the functions that only `torch.sparse` has."""

from typing import Any, Callable, Tuple

from .. import _backend as B
from .._core import dtypes
from .._core.arguments import axes_of
from .._core.promotion import cast
from .._ops import reductions, scattering, searching
from .._ops.shorthand import resized
from .coordinates import SparseTensor, offsets_of, rule, sums_by_row
from .creation import sparse_coo_tensor


def _constructor(dtype: B.DType) -> Callable[..., Any]:
    return lambda indices, values, size=None: sparse_coo_tensor(indices, values, size, dtype=dtype)


FloatTensor = _constructor(dtypes.float32)
DoubleTensor = _constructor(dtypes.float64)
LongTensor = _constructor(dtypes.int64)


def sum(input: Any, dim: Any = None, dtype: Any = None) -> Any:
    """Sparse while a sparse axis is left, as in PyTorch."""
    if dim is None:
        return reductions.sum(input._entries, dtype=dtype)
    axes = [input.sparse_axis(axis, "summing") for axis in axes_of(dim, input.ndim)]
    kept = [axis for axis in range(input.sparse_dim()) if axis not in axes]
    if not kept:
        return reductions.sum(input._entries, 0, dtype=dtype)
    size = [size for axis, size in enumerate(input.shape) if axis not in axes]
    return sparse_coo_tensor(input._positions[kept], input._entries, size, dtype=dtype).coalesce()


@rule("sum")
def _sum(input: Any, dim: Any = None, keepdim: bool = False, *, dtype: Any = None) -> Any:
    result = sum(input, dim, dtype)
    if keepdim or not (dim is None or isinstance(result, SparseTensor)):
        input.refuse("this sum")
    return result


def _exponents(input: Any, dim: int, dtype: Any) -> Tuple[SparseTensor, B.Tensor, B.Tensor]:
    """The entries less the largest along `dim`, and the sums of their exponentials."""
    x = input.coalesce()
    axis, entries = x.sparse_axis(dim, "softmax"), cast(x._entries, dtype or x.dtype)
    if x.dense_dim():
        x.refuse("softmax with a dense axis")
    others = B.concat([x._positions[:axis], x._positions[axis + 1 :]], 0)
    lines, line = searching.unique(offsets_of(others, resized(x.shape, axis)), return_inverse=True)
    lowest = B.full(B.shape(lines), -float("inf"), B.dtype(entries), entries)
    shifted = entries - scattering.scatter_reduce(lowest, 0, line, B.detach(entries), "amax")[line]
    return x, shifted, sums_by_row(B.exp(shifted), line, B.shape(lines)[0])[line]


def softmax(input: Any, dim: int, *, dtype: Any = None) -> Any:
    """Absent entries count as minus infinity."""
    x, shifted, totals = _exponents(input, dim, dtype)
    return x.with_entries(B.exp(shifted) / totals)


def log_softmax(input: Any, dim: int, *, dtype: Any = None) -> Any:
    x, shifted, totals = _exponents(input, dim, dtype)
    return x.with_entries(shifted - B.log(totals))
