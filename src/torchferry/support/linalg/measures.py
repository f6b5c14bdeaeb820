"""Norms, determinants and condition numbers."""

from typing import Any, Optional, Sequence, Tuple

from .. import _backend as B
from .._core import dtypes
from .._core.arguments import axes_of, count_of
from .._core.operations import operation
from .._core.promotion import cast
from .._core.results import named_result
from .._ops.complexes import sgn
from .._ops.norms import _vector_norm
from .._ops.rearranging import _main_diagonal
from .._ops.reductions import amax, amin, prod
from .._ops.reductions import sum as _sum
from .._ops.shorthand import (
    INF,
    choose,
    insert_axis,
    permuted,
    reduced_shape,
    require_rank,
)
from .basics import _check_matrices
from .elimination import _pivoted_lu, inv_ex
from .spectra import svdvals

_Slogdet = named_result("linalg_slogdet", "sign logabsdet")


@operation(autocast="float32 on cuda")
def vector_norm(
    x: Any = None,
    ord: Any = 2,
    dim: Any = None,
    keepdim: bool = False,
    *,
    dtype: Optional[B.DType] = None,
    input: Any = None,
) -> B.Tensor:
    return _vector_norm(input if x is None else x, ord, dim, keepdim, dtype)


@operation(autocast="float32 on cuda")
def matrix_norm(
    input: B.Tensor,
    ord: Any = "fro",
    dim: Sequence[int] = (-2, -1),
    keepdim: bool = False,
    *,
    dtype: Optional[B.DType] = None,
) -> B.Tensor:
    x = input if dtype is None else cast(input, dtypes.checked(dtype))
    _check_matrices("linalg.matrix_norm", x)
    axes = axes_of(dim, B.ndim(x))
    if len(axes) != 2 or ord not in ("fro", "nuc", 1, -1, 2, -2, INF, -INF):
        raise RuntimeError(f"linalg.matrix_norm: order {ord!r} over dims {dim} is not supported")
    if ord == "fro":
        return _vector_norm(x, 2, axes, keepdim)
    matrices = permuted(x, [*(axis for axis in range(B.ndim(x)) if axis not in axes), *axes])
    if ord in ("nuc", 2, -2):
        sizes = svdvals(matrices)
    else:
        sizes = _sum(B.absolute(matrices), -2 if ord in (1, -1) else -1)
    is_total = ord == "nuc" or (ord > 0 and B.shape(sizes)[-1] == 0)
    result = (_sum if is_total else amax if ord > 0 else amin)(sizes, -1)
    return B.reshape(result, reduced_shape(x, axes, keepdim))


@operation(autocast="float32 on cuda")
def norm(
    input: B.Tensor,
    ord: Any = None,
    dim: Any = None,
    keepdim: bool = False,
    *,
    dtype: Optional[B.DType] = None,
) -> B.Tensor:
    if dim is None and ord is not None:
        require_rank("linalg.norm with an order and no dim", input, 1, 2)
        dim = tuple(range(B.ndim(input)))
    if isinstance(ord, str) or (ord is not None and len(axes_of(dim, B.ndim(input))) > 1):
        return matrix_norm(input, ord, dim, keepdim, dtype=dtype)
    return _vector_norm(input, 2 if ord is None else ord, dim, keepdim, dtype)


@operation(autocast="float32 on cpu")
def cond(input: B.Tensor, p: Any = None) -> B.Tensor:
    if p in (None, 2, -2) or not count_of(input):
        s = svdvals(input)
        if not B.shape(s)[-1]:
            return _sum(s, -1)
        return s[..., -1] / s[..., 0] if p == -2 else s[..., 0] / s[..., -1]
    inverse, info = inv_ex(input)
    inverse = choose(insert_axis(insert_axis(info, -1), -1) != 0, 0, inverse)
    return choose(info != 0, INF, matrix_norm(input, p) * matrix_norm(inverse, p))


def _pivots_and_parity(a: B.Tensor) -> Tuple[B.Tensor, B.Tensor]:
    packed, pivots = _pivoted_lu(a)
    swaps = _sum(pivots != B.arange(B.shape(a)[-1], a) + 1, -1)
    return _main_diagonal(packed), cast(1 - swaps % 2 * 2, B.dtype(a))


@operation
def det(A: B.Tensor) -> B.Tensor:
    _check_matrices("linalg.det", A, square=True)
    pivots, parity = _pivots_and_parity(A)
    result = prod(pivots, -1) * parity
    # As in PyTorch, a singular matrix gets a gradient of zeros.
    return choose(result == 0, 0, result)


@operation
def slogdet(A: B.Tensor) -> Any:
    _check_matrices("linalg.slogdet", A, square=True)
    pivots, parity = _pivots_and_parity(A)
    return _Slogdet(prod(sgn(pivots), -1) * parity, _sum(B.log(B.absolute(pivots)), -1))
