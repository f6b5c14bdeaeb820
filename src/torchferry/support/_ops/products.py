"""Matrix and vector products."""

from numbers import Number
from typing import Any, List, Optional, Sequence

from .. import _backend as B
from .._core import dtypes
from .._core.arguments import axes_of, axis_of, broadcast_shape, count_of, is_tensor
from .._core.operations import operation
from .._core.promotion import as_operand, computed_in_float32, promote
from .complexes import conj
from .shorthand import (
    drop_axis,
    filled_like,
    insert_axis,
    merged_last,
    reduced_shape,
    require_rank,
    require_same_dtype,
    scalar_of,
    transposed,
)


@operation(method=True, autocast="lower")
def matmul(input: B.Tensor, other: B.Tensor) -> B.Tensor:
    require_same_dtype("matmul", input, other)
    left, right = B.shape(input), B.shape(other)
    fits = left and right and (left[-1] == right[-2:][0] or B.is_traced(input))
    if not fits:
        raise RuntimeError(f"shapes {list(left)} and {list(right)} cannot be multiplied")
    if len(right) == 1:
        return drop_axis(matmul(input, insert_axis(other, 1)), -1)
    if len(left) == 1:
        return drop_axis(B.matmul(insert_axis(input, 0), other), -2)
    return B.matmul(input, other)


def _product_of_ranks(api: str, x: B.Tensor, y: B.Tensor, left: int, right: int) -> B.Tensor:
    require_rank(api, x, left)
    require_rank(api, y, right)
    return matmul(x, y)


@operation(method=True, autocast="lower")
def mm(input: B.Tensor, mat2: B.Tensor) -> B.Tensor:
    return _product_of_ranks("mm", input, mat2, 2, 2)


@operation(method=True, autocast="lower")
def bmm(input: B.Tensor, mat2: B.Tensor) -> B.Tensor:
    if B.shape(input)[:1] != B.shape(mat2)[:1] and not B.is_traced(input):
        raise RuntimeError("bmm does not broadcast: both batches must have one size")
    return _product_of_ranks("bmm", input, mat2, 3, 3)


@operation(method=True, autocast="lower on cuda")
def mv(input: B.Tensor, vec: B.Tensor) -> B.Tensor:
    return _product_of_ranks("mv", input, vec, 2, 1)


@operation(method=True, autocast="widest on cuda")
def dot(input: B.Tensor, tensor: Any = None, *, other: Any = None) -> B.Tensor:
    return _product_of_ranks("dot", input, other if tensor is None else tensor, 1, 1)


@operation(method=True, autocast="widest on cuda")
def vdot(input: B.Tensor, other: B.Tensor) -> B.Tensor:
    return dot(conj(input), other)


@operation(method=True)
def outer(input: B.Tensor, vec2: B.Tensor) -> B.Tensor:
    require_rank("outer", input, 1)
    require_rank("outer", vec2, 1)
    return insert_axis(input, 1) * vec2


def _scaled(x: B.Tensor, factor: Any) -> B.Tensor:
    return x if not is_tensor(factor) and factor == 1 else x * as_operand(factor, B.dtype(x), x)


def _blend(x: B.Tensor, term: B.Tensor, beta: Any, alpha: Any) -> B.Tensor:
    if B.shape(x) != B.shape(term)[-1:] and broadcast_shape(B.shape(x), B.shape(term)) != B.shape(
        term
    ):
        raise RuntimeError(f"shape {list(B.shape(x))} does not fit {list(B.shape(term))}")
    x, term = promote(x, term)
    if not is_tensor(beta) and beta == 0:
        # Even NaN in `x` is then ignored.
        x = B.where(B.full((), False, dtypes.bool_, x), x, filled_like(x, 0))
    return _scaled(term, alpha) + _scaled(x, beta)


def _blended(multiply: Any, left: str, right: str) -> Any:
    """`beta * input + alpha * multiply(left, right)`. Old code passes the factors by position."""

    def blended(input: Any, *operands: Any, beta: Any = 1, alpha: Any = 1, **named: Any) -> Any:
        given = [input, *operands, *[named.pop(name) for name in (left, right) if name in named]]
        tensors = [value for value in given if not isinstance(value, Number)]
        factors: List[Any] = [value for value in given if isinstance(value, Number)]
        if named or len(tensors) != 3 or len(factors) > 2:
            raise TypeError(f"expected (input, {left}, {right}, *, beta=1, alpha=1)")
        beta, alpha = [*factors, *[beta, alpha][len(factors) :]]
        return fused(*tensors, beta, alpha)

    @computed_in_float32
    def fused(x: B.Tensor, a: B.Tensor, b: B.Tensor, beta: Any, alpha: Any) -> B.Tensor:
        return _blend(x, multiply(a, b), beta, alpha)

    return blended


addmm = operation(_blended(mm, "mat1", "mat2"), method=True, in_place=True, autocast="lower")
addmv = operation(_blended(mv, "mat", "vec"), method=True, in_place=True, autocast="lower on cuda")
addr = operation(
    _blended(outer, "vec1", "vec2"), method=True, in_place=True, autocast="lower on cuda"
)
baddbmm = operation(_blended(bmm, "batch1", "batch2"), method=True, in_place=True, autocast="lower")
addbmm = operation(
    _blended(lambda x, y: B.reduce_sum(bmm(x, y), [0], False), "batch1", "batch2"),
    method=True,
    in_place=True,
    autocast="lower",
)


def _contracted_axes(dims: Any) -> Any:
    if is_tensor(dims):
        dims = scalar_of(dims) if count_of(dims) == 1 else B.to_numpy(dims).tolist()
    if isinstance(dims, (tuple, list)):
        return dims
    if dims < 0:
        raise RuntimeError(f"tensordot expects dims >= 0, but got dims={dims}")
    return list(range(-dims, 0)), list(range(dims))


@operation(autocast="lower")
def tensordot(a: B.Tensor, b: B.Tensor, dims: Any = 2) -> B.Tensor:
    left, right = [axes_of(d, B.ndim(x)) for d, x in zip(_contracted_axes(dims), (a, b))]
    if len(left) != len(right):
        raise RuntimeError("both dimension lists should have same length")
    for i, j in zip(left, right):
        if B.shape(a)[i] == 1:
            b = B.reduce_sum(b, [j], True)
        elif B.shape(b)[j] == 1:
            a = B.reduce_sum(a, [i], True)
        elif B.shape(a)[i] != B.shape(b)[j]:
            raise RuntimeError(f"contracted dimensions {i} and {j} differ in size")

    def as_matrix(x: B.Tensor, axes: Sequence[int]) -> B.Tensor:
        rows = merged_last(x, axes)
        return merged_last(rows, range(B.ndim(rows) - 1))

    result = matmul(transposed(as_matrix(a, left)), as_matrix(b, right))
    return B.reshape(result, reduced_shape(a, left, False) + reduced_shape(b, right, False))


@operation(method=True, autocast="lower")
def inner(input: B.Tensor, other: B.Tensor) -> B.Tensor:
    if not B.ndim(input) or not B.ndim(other):
        return input * other
    return tensordot(input, other, ([-1], [-1]))


@operation(method=True)
def kron(input: B.Tensor, other: B.Tensor) -> B.Tensor:
    rank = max(B.ndim(input), B.ndim(other))
    left, right = [(1,) * (rank - B.ndim(x)) + B.shape(x) for x in (input, other)]
    blocks = B.reshape(input, [n for size in left for n in (size, 1)])
    cells = B.reshape(other, [n for size in right for n in (1, size)])
    return B.reshape(blocks * cells, [m * n for m, n in zip(left, right)])


@operation(method=True, autocast="widest on cuda")
def cross(input: B.Tensor, other: B.Tensor, dim: Optional[int] = None) -> B.Tensor:
    if dim is None and 3 in B.shape(input):
        dim = B.shape(input).index(3)
    axis = axis_of(dim or 0, B.ndim(input))
    if B.ndim(input) != B.ndim(other) or {B.shape(x)[axis : axis + 1] for x in (input, other)} != {
        (3,)
    }:
        raise RuntimeError("cross needs inputs of one rank, whose chosen dimension has length 3")
    once, twice = (B.arange(3, input) + 1) % 3, (B.arange(3, input) + 2) % 3
    forward = B.take(input, axis, once) * B.take(other, axis, twice)
    return forward - B.take(input, axis, twice) * B.take(other, axis, once)


@operation(autocast="lower")
def chain_matmul(*matrices: B.Tensor) -> B.Tensor:
    result = B.clone(matrices[0])
    for matrix in matrices[1:]:
        result = mm(result, matrix)
    return result


ger = outer
spmm = operation(mm, autocast="lower")
