"""Matrix products with a sparse factor."""

from typing import Any

from .. import _backend as B
from .._core.arguments import is_tensor
from .._ops.shorthand import require_same_dtype, stacked, transposed
from .coordinates import SparseTensor, matching_pairs, offsets_of, rule, sums_by_row


def _shape(x: Any) -> Any:
    return B.shape(x) if is_tensor(x) else x.shape


def _times_dense(x: SparseTensor, dense: B.Tensor) -> B.Tensor:
    require_same_dtype("a sparse product", x._entries, dense)
    rows, columns = x._positions
    weights = x._entries[:, None] if B.ndim(dense) == 2 else x._entries
    return sums_by_row(weights * B.take(dense, 0, columns), rows, x.shape[0])


def _times_sparse(x: SparseTensor, y: SparseTensor) -> SparseTensor:
    require_same_dtype("a sparse product", x._entries, y._entries)
    ours, theirs = matching_pairs(x._positions[1], y._positions[0])
    positions = stacked([x._positions[0][ours], y._positions[1][theirs]], 0)
    terms = B.take(x._entries, 0, ours) * B.take(y._entries, 0, theirs)
    return SparseTensor(positions, terms, (x.shape[0], y.shape[1]), False).coalesce()


@rule("matmul", "mm", "mv", "spmm", "__matmul__")
def _product(input: Any, other: Any) -> Any:
    left, right = _shape(input), _shape(other)
    factors = [x for x in (input, other) if isinstance(x, SparseTensor)]
    if len(left) != 2 or len(right) > 2 or any((x.ndim, x.dense_dim()) != (2, 0) for x in factors):
        SparseTensor.refuse("this product")
    if left[1:] != right[:1]:
        raise RuntimeError(f"shapes {list(left)} and {list(right)} cannot be multiplied")
    if len(factors) == 2:
        return _times_sparse(input, other)
    if is_tensor(other):
        return _times_dense(input, other)
    return transposed(_times_dense(other.t(), transposed(input)))


@rule("addmm", "addmv")
def _added_product(input: Any, mat1: Any, mat2: Any, *, beta: Any = 1, alpha: Any = 1) -> B.Tensor:
    product = _product(mat1, mat2) * alpha
    if not is_tensor(input) or not is_tensor(product):
        SparseTensor.refuse("addmm with a sparse result")
    return product if beta == 0 else input * beta + product


@rule("bmm")
def _batched_product(input: Any, mat2: Any) -> B.Tensor:
    """The matrices lie along the diagonal of one large one."""
    if not is_tensor(mat2) or (input.ndim, input.dense_dim(), B.ndim(mat2)) != (3, 0, 3):
        SparseTensor.refuse("this product")
    count, height, width = input.shape
    if B.shape(mat2)[:2] != (count, width):
        raise RuntimeError(f"a {input!r} cannot multiply shape {list(B.shape(mat2))}")
    rows = offsets_of(input._positions[:2], (count, height))
    positions = stacked([rows, offsets_of(input._positions[::2], (count, width))], 0)
    blocks = SparseTensor(positions, input._entries, (count * height, count * width), False)
    depth = B.shape(mat2)[2]
    product = _times_dense(blocks, B.reshape(mat2, (count * width, depth)))
    return B.reshape(product, (count, height, depth))
