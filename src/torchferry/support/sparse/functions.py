"""The old constructors of sparse tensors, and their sum."""

from typing import Any, Callable

from .. import _backend as B
from .._core import dtypes
from .._core.arguments import axes_of
from .._core.errors import refuse
from .._ops import reductions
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
    axes, count = axes_of(dim, input.ndim), input.sparse_dim()
    if max(axes) >= count:
        refuse("sparse.sum over a dense axis", "it is not ported. Call to_dense() first.")
    kept = [axis for axis in range(count) if axis not in axes]
    if not kept:
        return reductions.sum(input._entries, 0, dtype=dtype)
    size = [size for axis, size in enumerate(input.shape) if axis not in axes]
    return sparse_coo_tensor(input._positions[kept], input._entries, size, dtype=dtype).coalesce()
