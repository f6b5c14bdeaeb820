"""Eigenvalues and singular values, and what is computed from them."""

from typing import Any, Optional, Sequence, Tuple

from .. import _backend as B
from .._base.errors import refuse
from .._core import dtypes
from .._core.arguments import count_of
from .._core.kernels import kernel, no_kernel
from .._core.operations import operation
from .._core.promotion import as_operand, cast
from .._core.results import named_result
from .._ops.complexes import conj, real
from .._ops.conversion import finfo
from .._ops.gathering import take_along_dim
from .._ops.pointwise import isfinite, maximum
from .._ops.rearranging import _diagonal_numbers, _main_diagonal, diag_embed
from .._ops.reductions import amax
from .._ops.reductions import sum as _sum
from .._ops.shorthand import (
    choose,
    drop_axis,
    filled_like,
    holds_anywhere,
    insert_axis,
    is_complex_valued,
    padded,
    transposed,
    with_backward,
)
from .._ops.sorting import argsort
from .basics import (
    LinAlgError,
    _adjoint,
    _check_matrices,
    _hermitian_from,
    _identity,
    _line_up,
    _ratio,
)
from .elimination import _compact_transpose, _is_vector_case, solve
from .reflections import qr

_Svd = named_result("linalg_svd", "U S Vh")
_Eigh = named_result("linalg_eigh", "eigenvalues eigenvectors")
_Eig = named_result("linalg_eig", "eigenvalues eigenvectors")
_Lstsq = named_result("linalg_lstsq", "solution residuals rank singular_values")
_Tensors = Sequence[B.Tensor]
_MOST_SWEEPS = 40


def _column_dots(x: B.Tensor, y: B.Tensor) -> B.Tensor:
    return B.reduce_sum(x * y, [B.ndim(x) - 2], True)


def _orthogonalising_rotation(a: B.Tensor) -> B.Tensor:
    """The V for which `a @ V` has orthogonal columns. Jacobi's method, many pairs at a time."""
    if B.is_traced(a):
        refuse("torch.linalg", "this factorisation iterates until done, so it cannot be traced.")
    size, last = B.shape(a)[-1], B.ndim(a) - 1
    own, v = B.arange(size, a), _identity(a, size, size)
    noise = _sum(a * a, (-2, -1), True) * 1e-30
    for _ in range(_MOST_SWEEPS):
        has_turned = False
        for step in range(size):
            partner = (step - own) % size
            other, squares = B.take(a, last, partner), _column_dots(a, a)
            shared, other_squares = _column_dots(a, other), B.take(squares, last, partner)
            turning = (B.absolute(shared) > B.sqrt(squares * other_squares) * 1e-14 + noise) & (
                own != partner
            )
            if not holds_anywhere(turning):
                continue
            gap = squares - other_squares
            gap = B.where(
                gap == 0, cast(partner - own, B.dtype(a)) * B.absolute(shared) * 1e-20, gap
            )
            angle = choose(turning, B.atan(shared * 2 / gap) / 2, 0)
            cosine, sine, has_turned = B.cos(angle), B.sin(angle), True
            a, v = a * cosine + other * sine, v * cosine + B.take(v, last, partner) * sine
        if not has_turned:
            return v
    raise LinAlgError("the factorisation failed to converge")


def _columns_by(x: B.Tensor, keys: B.Tensor) -> B.Tensor:
    return take_along_dim(x, argsort(keys), -1)


@kernel
def _singular_factors(a: B.Tensor, full: bool) -> Sequence[B.Tensor]:
    if B.shape(a)[-2] < B.shape(a)[-1]:
        u, s, vh = _singular_factors(transposed(a), full)
        return _compact_transpose(vh), s, _compact_transpose(u)
    wide = cast(a, dtypes.float64)
    v = _orthogonalising_rotation(wide)
    v = _columns_by(v, -_column_dots(wide @ v, wide @ v))
    # QR normalises the columns, and completes them where a singular value is zero.
    u, r = qr(wide @ v, "complete" if full else "reduced")
    s = _main_diagonal(r)
    v = B.where(insert_axis(s, -2) < 0, -v, v)
    return [cast(x, B.dtype(a)) for x in (u, B.absolute(s), _compact_transpose(v))]


def _skew(x: B.Tensor) -> B.Tensor:
    return x - transposed(x)


def _gaps(values: B.Tensor) -> B.Tensor:
    return insert_axis(values, -2) - insert_axis(values, -1)


def _svd_backward(grads: _Tensors, factors: _Tensors, _: _Tensors) -> _Tensors:
    s, size = factors[1], B.shape(factors[1])[-1]
    u, v, du, dv = [
        x[..., :size] for x in (factors[0], transposed(factors[2]), grads[0], transposed(grads[2]))
    ]
    left, right, row = transposed(u) @ du, transposed(v) @ dv, insert_axis(s, -2)
    inner = _ratio(_skew(left) * row + transposed(row) * _skew(right), _gaps(s * s))
    result = u @ (inner + diag_embed(grads[1])) @ transposed(v)
    if B.shape(u)[-2] > size:
        result = result + _ratio(du - u @ left, row) @ transposed(v)
    if B.shape(v)[-2] > size:
        result = result + u @ transposed(_ratio(dv - v @ right, row))
    return [result]


def _check_finite(api: str, x: B.Tensor) -> None:
    if holds_anywhere(~isfinite(x)):
        raise LinAlgError(f"{api}: the input has values that are not finite")


def _check_no_driver(driver: Optional[str]) -> None:
    if driver not in (None, "gesvd", "gesvdj"):
        refuse("torch.linalg.svd", f"the driver {driver!r} is not ported. Leave it out.")


@operation(autocast="float32 on cpu")
def svd(A: B.Tensor, full_matrices: bool = True, *, driver: Optional[str] = None) -> Any:
    _check_matrices("linalg.svd", A, real=True)
    _check_finite("linalg.svd", A)
    _check_no_driver(driver)
    return _Svd(
        *with_backward(lambda a: _singular_factors(a, bool(full_matrices)), _svd_backward, A)
    )


@operation(autocast="float32 on cpu")
def svdvals(A: B.Tensor, *, driver: Optional[str] = None) -> B.Tensor:
    return svd(A, False, driver=driver).S


@kernel
def _symmetric_eigenpairs(a: B.Tensor) -> Tuple[B.Tensor, B.Tensor]:
    wide = cast(a, dtypes.float64)
    # Once every eigenvalue is positive, the singular vectors are the eigenvectors.
    shift = B.sqrt(_sum(wide * wide, (-2, -1), True)) * 2 * _identity(wide, *B.shape(a)[-2:])
    v = transposed(_singular_factors(wide + shift, False)[2])
    values = _column_dots(v, wide @ v)
    values, v = drop_axis(_columns_by(values, values), -2), _columns_by(v, values)
    return cast(values, B.dtype(a)), cast(v, B.dtype(a))


def _eigh_backward(grads: _Tensors, pairs: _Tensors, _: _Tensors) -> _Tensors:
    values, v = pairs
    inner = _ratio(_skew(transposed(v) @ grads[1]) / 2, _gaps(values))
    return [v @ (inner + diag_embed(grads[0])) @ transposed(v)]


@operation(autocast="float32 on cpu")
def eigh(input: B.Tensor, UPLO: str = "L") -> Any:
    _check_matrices("linalg.eigh", input, square=True, real=True)
    _check_finite("linalg.eigh", input)
    if UPLO.upper() not in ("L", "U"):
        raise RuntimeError(f"Expected UPLO argument to be 'L' or 'U', but got {UPLO}")
    symmetric = _hermitian_from(input, UPLO.upper() == "U")
    return _Eigh(*with_backward(_symmetric_eigenpairs, _eigh_backward, symmetric))


@operation(autocast="float32 on cpu")
def eigvalsh(input: B.Tensor, UPLO: str = "L") -> B.Tensor:
    return eigh(input, UPLO).eigenvalues


@kernel
def _general_eigenpairs(a: B.Tensor) -> Tuple[B.Tensor, B.Tensor]:
    no_kernel("torch.linalg.eig")


def _eig_backward(grads: _Tensors, pairs: _Tensors, inputs: _Tensors) -> _Tensors:
    (values, v), (dvalues, dv) = pairs, grads
    # Each vector keeps unit length, so only the part of `dv` across it counts.
    across = _adjoint(v) @ (dv - v * real(_column_dots(conj(v), dv)))
    across = choose(_diagonal_numbers(*B.shape(v)[-2:], device=v) == 0, 0, across)
    inner = _ratio(across, conj(_gaps(values))) + diag_embed(dvalues)
    grad = solve(_adjoint(v), inner @ _adjoint(v))
    return [grad if is_complex_valued(inputs[0]) else real(grad)]


@operation(autocast="float32 on cpu")
def eig(input: B.Tensor) -> Any:
    _check_matrices("linalg.eig", input, square=True)
    _check_finite("linalg.eig", input)
    if not count_of(input):
        vectors = cast(input, dtypes.complex_of(B.dtype(input)))
        return _Eig(_main_diagonal(vectors), B.clone(vectors))
    return _Eig(*with_backward(_general_eigenpairs, _eig_backward, input))


@operation(autocast="float32 on cpu")
def eigvals(input: B.Tensor) -> B.Tensor:
    return eig(input).eigenvalues


def _is_significant(a: B.Tensor, s: B.Tensor, atol: Any, rtol: Any) -> B.Tensor:
    absolute = as_operand(0 if atol is None else atol, dtypes.float64, a)
    if rtol is None:
        default = finfo(B.dtype(a)).eps * max(B.shape(a)[-2:])
        rtol = choose(absolute > 0, 0, filled_like(absolute, default))
    largest = amax(padded(B.detach(s), B.ndim(s) - 1, 0, 1), -1)
    return s > insert_axis(maximum(absolute, as_operand(rtol, dtypes.float64, a) * largest), -1)


@operation(autocast="float32 on cpu")
def matrix_rank(
    input: B.Tensor, tol: Any = None, hermitian: bool = False, *, atol: Any = None, rtol: Any = None
) -> B.Tensor:
    a = B.detach(input)
    s = svdvals(_hermitian_from(a, False) if hermitian else a)
    tolerances = (atol, rtol) if tol is None else (tol, 0)
    return _sum(_is_significant(a, s, *tolerances), -1)


def _pinv_backward(grads: _Tensors, results: _Tensors, inputs: _Tensors) -> _Tensors:
    """For a rank that stays the same, as in PyTorch."""
    a, p, pt, gt = inputs[0], results[0], transposed(results[0]), transposed(grads[0])
    return [(gt - a @ (p @ gt)) @ p @ pt + pt @ p @ (gt - gt @ p @ a) - pt @ grads[0] @ pt]


@operation
def pinv(
    input: B.Tensor,
    rcond: Any = None,
    hermitian: bool = False,
    *,
    atol: Any = None,
    rtol: Any = None,
) -> B.Tensor:
    def invert(a: B.Tensor) -> _Tensors:
        u, s, vh = svd(_hermitian_from(a, False) if hermitian else a, False)
        kept = _is_significant(a, s, atol, rtol if rcond is None else rcond)
        return [transposed(vh) * insert_axis(choose(kept, 1 / s, 0), -2) @ transposed(u)]

    return with_backward(invert, _pinv_backward, input)[0]


@operation(autocast="float32 on cpu")
def lstsq(input: B.Tensor, b: B.Tensor, rcond: Any = None, *, driver: Optional[str] = None) -> Any:
    """Every driver gives the shortest solution. They differ in what else they report."""
    _check_matrices("linalg.lstsq", input, real=True)
    if driver not in (None, "gels", "gelsy", "gelsd", "gelss"):
        raise RuntimeError(f"linalg.lstsq: {driver!r} is no driver")
    vectors, (height, width) = _is_vector_case(input, b), B.shape(input)[-2:]
    a, b = _line_up("linalg.lstsq", input, insert_axis(b, -1) if vectors else b)
    if driver == "gels":
        rcond = 0
    elif rcond is not None and rcond < 0:
        rcond = finfo(B.dtype(a)).eps
    solution, rank = pinv(a, rcond) @ b, matrix_rank(input, rtol=rcond)
    residuals = values = B.full((0,), 0, B.dtype(a), a)
    if height > width and driver not in (None, "gelsy") and not holds_anywhere(rank != width):
        misses = a @ solution - b
        residuals = drop_axis(_column_dots(misses, misses), -2)
    if driver in ("gelsd", "gelss"):
        values = svdvals(B.detach(input))
    rank = B.full((0,), 0, dtypes.int64, input) if driver == "gels" else rank
    return _Lstsq(drop_axis(solution, -1) if vectors else solution, residuals, rank, values)
