"""The older spellings of `torch.linalg`, which differ in argument order and in what they return."""

from typing import Any, Optional

from .. import _backend as B
from .. import linalg
from .._core import draws
from .._core.operations import operation
from .._core.results import named_result
from .._ops.norms import _vector_norm
from .._ops.rearranging import flip, tril
from .._ops.reductions import mean
from .._ops.shorthand import (
    NAN,
    choose,
    filled_like,
    is_complex_valued,
    is_differentiated,
    transposed,
    with_gradient_of,
)
from ..linalg.basics import _adjoint, _check_matrices, _identity, _line_up
from ..linalg.elimination import _permutation_matrix, _substitute, _triangles
from ..linalg.reflections import _reflectors, _times_q

_Slogdet = named_result("slogdet", "sign logabsdet")
_Svd = named_result("svd", "U S V")
_Qr = named_result("qr", "Q R")
_Geqrf = named_result("geqrf", "a tau")
_LuWithInfo = named_result("_lu_with_info", "LU pivots info")
_Unpacked = named_result("lu_unpack", "P L U")
_Solved = named_result("triangular_solve", "solution cloned_coefficient")

matrix_power = operation(linalg.matrix_power, method=True)
matrix_exp = operation(linalg.matrix_exp, method=True)


@operation(method=True, autocast="float32 on cuda")
def norm(
    input: B.Tensor,
    p: Any = "fro",
    dim: Any = None,
    keepdim: bool = False,
    *,
    dtype: Optional[B.DType] = None,
) -> B.Tensor:
    if not isinstance(p, str) or p == "fro":
        return _vector_norm(input, 2 if p is None or isinstance(p, str) else p, dim, keepdim, dtype)
    return linalg.matrix_norm(input, p, (0, 1) if dim is None else dim, keepdim, dtype=dtype)


@operation(method=True, autocast="float32 on cpu")
def inverse(input: B.Tensor) -> B.Tensor:
    return linalg.inv(input)


@operation(method=True, autocast="float32 on cpu")
def pinverse(input: B.Tensor, rcond: float = 1e-15) -> B.Tensor:
    return linalg.pinv(input, rcond)


@operation(method=True)
def det(input: B.Tensor) -> B.Tensor:
    return linalg.det(input)


@operation(method=True)
def slogdet(input: B.Tensor) -> Any:
    return _Slogdet(*linalg.slogdet(input))


@operation(method=True)
def logdet(input: B.Tensor) -> B.Tensor:
    sign, size = linalg.slogdet(input)
    if is_complex_valued(input):
        return B.log(sign) + size
    return size + choose(sign < 0, NAN, filled_like(size, 0))


@operation(method=True, autocast="float32 on cpu")
def svd(input: B.Tensor, some: bool = True, compute_uv: bool = True) -> Any:
    u, s, vh = linalg.svd(input, not (some and compute_uv))
    if compute_uv:
        return _Svd(u, s, B.compact(_adjoint(vh)))
    return _Svd(filled_like(u, 0), s, filled_like(vh, 0))


@operation(method=True, autocast="float32 on cpu")
def qr(input: B.Tensor, some: bool = True) -> Any:
    return _Qr(*linalg.qr(input, "reduced" if some else "complete"))


@operation(method=True, autocast="float32 on cpu")
def geqrf(input: B.Tensor) -> Any:
    _check_matrices("geqrf", input, real=True)
    return _Geqrf(*_reflectors(B.detach(input)))


@operation(method=True, autocast="float32 on cpu")
def orgqr(input: B.Tensor, input2: B.Tensor) -> B.Tensor:
    return linalg.householder_product(input, input2)


@operation(method=True, autocast="float32 on cpu")
def ormqr(
    input: B.Tensor, input2: B.Tensor, input3: B.Tensor, left: bool = True, transpose: bool = False
) -> B.Tensor:
    _check_matrices("ormqr", input)
    if 0 in B.shape(input):  # PyTorch then gives the reflectors no gradient.
        input, input2 = B.detach(input), B.detach(input2)
    size = B.shape(input)[-2]
    q = _times_q(input, input2, _identity(input, size, size))
    q = _adjoint(q) if transpose else q
    return q @ input3 if left else input3 @ q


@operation(method=True, autocast="float32 on cpu")
def cholesky(input: B.Tensor, upper: bool = False) -> B.Tensor:
    return linalg.cholesky(input, upper=upper)


@operation(method=True, autocast="float32 on cpu")
def cholesky_solve(input: B.Tensor, input2: B.Tensor, upper: bool = False) -> B.Tensor:
    _check_matrices("cholesky_solve", input2, square=True)
    lower, b = _line_up("cholesky_solve", _adjoint(input2) if upper else input2, input)
    solution = _substitute(_adjoint(lower), _substitute(lower, b, False, False), True, False)
    if not is_differentiated(lower):
        return solution
    # PyTorch reads one triangle, and differentiates as if it read the whole factor.
    lower = with_gradient_of(tril(lower), lower)
    return with_gradient_of(solution, linalg.solve(lower @ _adjoint(lower), b))


@operation(method=True, autocast="float32 on cpu")
def cholesky_inverse(input: B.Tensor, upper: bool = False) -> B.Tensor:
    return cholesky_solve(_identity(input, *B.shape(input)[-2:]), input, upper)


@operation(method=True, autocast="float32 on cpu")
def triangular_solve(
    input: B.Tensor,
    A: B.Tensor,
    upper: bool = True,
    transpose: bool = False,
    unitriangular: bool = False,
) -> Any:
    _check_matrices("triangular_solve", A, square=True)
    a, b = _line_up("triangular_solve", A, input)
    solution = _substitute(transposed(a) if transpose else a, b, upper != transpose, unitriangular)
    return _Solved(solution, B.clone(a))


@operation(method=True)
def lu(A: B.Tensor, pivot: bool = True, get_infos: bool = False) -> Any:
    found = linalg.lu_factor_ex(A, pivot=pivot)
    return _LuWithInfo(*found) if get_infos else found[:2]


@operation(method=True, autocast="float32 on cpu")
def lu_solve(input: B.Tensor, LU_data: B.Tensor, LU_pivots: B.Tensor) -> B.Tensor:
    return linalg.lu_solve(LU_data, LU_pivots, input)


@operation
def lu_unpack(
    LU_data: B.Tensor, LU_pivots: B.Tensor, unpack_data: bool = True, unpack_pivots: bool = True
) -> Any:
    nothing = B.full((0,), 0, B.dtype(LU_data), LU_data)
    order = _permutation_matrix(LU_data, LU_pivots) if unpack_pivots else nothing
    return _Unpacked(order, *(_triangles(LU_data) if unpack_data else (nothing, nothing)))


@operation(composite=True)
def svd_lowrank(A: B.Tensor, q: Optional[int] = 6, niter: Optional[int] = 2, M: Any = None) -> Any:
    """Halko, Martinsson and Tropp's randomised range finder, and an SVD within that range."""
    a = A if M is None else A - M
    if B.shape(a)[-2] < B.shape(a)[-1]:
        return svd_lowrank(_adjoint(a), q, niter)[::-1]
    basis = qr(a @ draws.normal((B.shape(a)[-1], 6 if q is None else q), B.dtype(a), device=a)).Q
    for _ in range(2 if niter is None else niter):
        basis = qr(a @ qr(_adjoint(a) @ basis).Q).Q
    u, s, v = svd(_adjoint(basis) @ a)
    return basis @ u, s, v


@operation(composite=True)
def pca_lowrank(A: B.Tensor, q: Optional[int] = None, center: bool = True, niter: int = 2) -> Any:
    smaller = min(B.shape(A)[-2:])
    if q is not None and not 0 <= q <= smaller:
        raise ValueError(f"q must be between 0 and {smaller}, not {q}")
    return svd_lowrank(
        A, min(6, smaller) if q is None else q, niter, mean(A, -2, True) if center else None
    )


@operation
def vander(x: B.Tensor, N: Optional[int] = None, increasing: bool = False) -> B.Tensor:
    powers = linalg.vander(x, N)
    return powers if increasing else flip(powers, [-1])
