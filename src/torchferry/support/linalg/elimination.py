"""LU and Cholesky factors, and the systems that they solve."""

from typing import Any, Optional, Sequence, Tuple

from .. import _backend as B
from .._base.errors import refuse
from .._core import dtypes
from .._core.arguments import axes_of, broadcast, count_of, product
from .._core.kernels import kernel
from .._core.operations import operation
from .._core.promotion import cast
from .._core.results import named_result
from .._ops.complexes import conj, real
from .._ops.gathering import take_along_dim
from .._ops.rearranging import _main_diagonal, tril, triu
from .._ops.reductions import argmax
from .._ops.shorthand import (
    choose,
    drop_axis,
    flat,
    insert_axis,
    permuted,
    positions_along,
    transposed,
    with_backward,
)
from .._ops.sorting import argsort
from .basics import (
    _adjoint,
    _check_matrices,
    _first_fault,
    _hermitian_from,
    _identity,
    _line_up,
    _raise_on_fault,
)

_Lu = named_result("linalg_lu", "P L U")
_LuFactor = named_result("linalg_lu_factor", "LU pivots")
_LuFactorEx = named_result("linalg_lu_factor_ex", "LU pivots info")
_SolveEx = named_result("linalg_solve_ex", "result info")
_InvEx = named_result("linalg_inv_ex", "inverse info")
_CholeskyEx = named_result("linalg_cholesky_ex", "L info")


def _row(x: B.Tensor, k: int) -> B.Tensor:
    return B.take_range(x, B.ndim(x) - 2, k, k + 1)


def _column(x: B.Tensor, k: int) -> B.Tensor:
    return B.take_range(x, B.ndim(x) - 1, k, k + 1)


def _swapping(size: int, k: int, other: B.Tensor) -> B.Tensor:
    """The order in which positions `k` and `other` have changed places."""
    order = B.arange(size, other)
    return B.where(order == k, other, choose(order == other, k, order))


def _reordered_rows(x: B.Tensor, order: B.Tensor) -> B.Tensor:
    return take_along_dim(x, broadcast(insert_axis(order, -1), B.shape(x)), -2)


@kernel
def _pivoted_lu(a: B.Tensor) -> Tuple[B.Tensor, B.Tensor]:
    """Both factors in one matrix, and the row that each step swapped in, counted from 1."""
    *batch, height, width = B.shape(a)
    rows, columns = positions_along(height, 0, 2, device=a), B.arange(width, a)
    pivots = [B.full((*batch, 0), 0, dtypes.int64, a)]
    for k in range(min(height, width)):
        best = argmax(choose(rows >= k, B.absolute(B.detach(_column(a, k))), -1), -2)
        a = _reordered_rows(a, _swapping(height, k, best))
        pivot = _column(_row(a, k), k)
        factors = choose(rows > k, _column(a, k), 0) / choose(pivot == 0, 1, pivot)
        eliminated = a - factors * choose(columns > k, _row(a, k), 0)
        a = B.where((rows > k) & (columns == k), factors, eliminated)
        pivots.append(best + 1)
    return B.clone(a), cast(B.concat(pivots, len(batch)), dtypes.int32)


def _row_order(pivots: B.Tensor, size: int) -> B.Tensor:
    order = broadcast(B.arange(size, pivots), (*B.shape(pivots)[:-1], size))
    for k in range(B.shape(pivots)[-1]):
        other = cast(_column(pivots, k), dtypes.int64) - 1
        order = take_along_dim(order, _swapping(size, k, other), -1)
    return order


@operation
def lu_factor_ex(A: B.Tensor, *, pivot: bool = True, check_errors: bool = False) -> Any:
    _check_matrices("linalg.lu_factor", A)
    if not pivot:
        refuse("torch.linalg.lu_factor", "LU without pivoting is not ported. Leave pivot on.")
    packed, pivots = _pivoted_lu(A)
    info = _first_fault(_main_diagonal(packed) == 0)
    if check_errors:
        _raise_on_fault("linalg.lu_factor", info, "singular")
    return _LuFactorEx(packed, pivots, info)


@operation
def lu_factor(A: B.Tensor, *, pivot: bool = True) -> Any:
    return _LuFactor(*lu_factor_ex(A, pivot=pivot, check_errors=True)[:2])


def _permutation_matrix(packed: B.Tensor, pivots: B.Tensor) -> B.Tensor:
    size = B.shape(packed)[-2]
    chosen = insert_axis(_row_order(pivots, size), -2) == positions_along(size, 0, 2, device=packed)
    return cast(chosen, B.dtype(packed))


def _triangles(packed: B.Tensor) -> Tuple[B.Tensor, B.Tensor]:
    height, width = B.shape(packed)[-2:]
    inner = min(height, width)
    lower = tril(packed[..., :inner], -1) + _identity(packed, height, inner)
    return lower, triu(packed[..., :inner, :])


@operation
def lu(A: B.Tensor, *, pivot: bool = True) -> Any:
    packed, pivots, _ = lu_factor_ex(A, pivot=pivot)
    return _Lu(_permutation_matrix(packed, pivots), *_triangles(packed))


@kernel
def _substitution(a: B.Tensor, b: B.Tensor, upper: bool, unit: bool) -> B.Tensor:
    size = B.shape(a)[-1]
    rows = positions_along(size, 0, 2, device=a)
    for k in reversed(range(size)) if upper else range(size):
        solved = _row(b, k) if unit else _row(b, k) / _column(_row(a, k), k)
        pending = rows < k if upper else rows > k
        b = B.where(pending, b - _column(a, k) * solved, B.where(rows == k, solved, b))
    return B.clone(b)


def _substitute(a: B.Tensor, b: B.Tensor, upper: bool, unit: bool) -> B.Tensor:
    def backward(grads: Any, results: Any, inputs: Any) -> Any:
        db = _substitute(_adjoint(inputs[0]), grads[0], not upper, unit)
        da = -(db @ _adjoint(results[0]))
        return triu(da, int(unit)) if upper else tril(da, -int(unit)), db

    return with_backward(lambda x, y: [_substitution(x, y, upper, unit)], backward, a, b)[0]


# PyTorch names a right-hand side `B`, which hides the backend in those functions.
_Tensor = B.Tensor


@operation
def solve_triangular(
    input: _Tensor, B: _Tensor, *, upper: bool, left: bool = True, unitriangular: bool = False
) -> _Tensor:
    _check_matrices("linalg.solve_triangular", input, square=True)
    sides = (input, B) if left else (transposed(input), transposed(B))
    a, b = _line_up("linalg.solve_triangular", *sides)
    solution = _substitute(a, b, upper if left else not upper, unitriangular)
    return solution if left else _compact_transpose(solution)


def _compact_transpose(x: _Tensor) -> _Tensor:
    return B.compact(transposed(x))


def _solve_factored(packed: _Tensor, pivots: _Tensor, b: _Tensor, transpose: bool) -> _Tensor:
    order = _row_order(pivots, B.shape(packed)[-1])
    packed, b = _line_up("linalg.lu_solve", packed, b)
    if not transpose:
        lower = _substitute(packed, _reordered_rows(b, order), False, True)
        return _substitute(packed, lower, True, False)
    packed = transposed(packed)
    shuffled = _substitute(packed, _substitute(packed, b, False, False), True, True)
    return _reordered_rows(shuffled, argsort(order))


@operation(autocast="float32 on cpu")
def lu_solve(
    LU: _Tensor, pivots: _Tensor, B: _Tensor, *, left: bool = True, adjoint: bool = False
) -> _Tensor:
    _check_matrices("linalg.lu_solve", LU, square=True)
    packed = conj(LU) if adjoint else LU
    if left:
        return _solve_factored(packed, pivots, B, adjoint)
    return _compact_transpose(_solve_factored(packed, pivots, transposed(B), not adjoint))


@kernel
def _solve_square(a: _Tensor, b: _Tensor) -> Tuple[_Tensor, _Tensor]:
    packed, pivots, info = lu_factor_ex(a)
    return _solve_factored(packed, pivots, b, False), info


def _solve_differentiably(a: _Tensor, b: _Tensor) -> Tuple[_Tensor, _Tensor]:
    solution, info = _solve_square(B.detach(a), B.detach(b))

    def backward(grads: Any, results: Any, inputs: Any) -> Any:
        db = _solve_differentiably(_adjoint(inputs[0]), grads[0])[0]
        return -(db @ _adjoint(results[0])), db

    return with_backward(lambda *_: [solution], backward, a, b)[0], info


def _is_vector_case(a: _Tensor, b: _Tensor) -> bool:
    return B.ndim(b) == 1 or B.shape(b) == B.shape(a)[:-1]


def _solve(a: _Tensor, b: _Tensor, left: bool) -> Tuple[_Tensor, _Tensor]:
    vectors = _is_vector_case(a, b)
    b = insert_axis(b, -1) if vectors else b
    sides = (a, b) if left else (transposed(a), transposed(b))
    solution, info = _solve_differentiably(*_line_up("linalg.solve", *sides))
    solution = solution if left else _compact_transpose(solution)
    if B.shape(info) != B.shape(a)[:-2]:
        info = lu_factor_ex(B.detach(a)).info
    return drop_axis(solution, -1) if vectors else solution, info


@operation
def solve_ex(A: _Tensor, B: _Tensor, *, left: bool = True, check_errors: bool = False) -> Any:
    _check_matrices("linalg.solve", A, square=True)
    result = _SolveEx(*_solve(A, B, left))
    if check_errors:
        _raise_on_fault("linalg.solve", result.info, "singular")
    return result


@operation(autocast="float32 on cpu")
def solve(A: _Tensor, B: _Tensor, *, left: bool = True) -> _Tensor:
    return solve_ex(A, B, left=left, check_errors=True).result


@operation(autocast="float32 on cpu")
def inv_ex(A: _Tensor, *, check_errors: bool = False) -> Any:
    _check_matrices("linalg.inv", A, square=True)
    return _InvEx(*solve_ex(A, _identity(A, *B.shape(A)[-2:]), check_errors=check_errors))


@operation(autocast="float32 on cpu")
def inv(A: _Tensor) -> _Tensor:
    return inv_ex(A, check_errors=True).inverse


@kernel
def _lower_root(a: _Tensor) -> _Tensor:
    """Where `a` is not positive-definite, an entry of the diagonal is not positive."""
    size = B.shape(a)[-1]
    rows, columns = positions_along(size, 0, 2), [B.take_range(a, B.ndim(a) - 1, 0, 0)]
    for k in range(size):
        pivot = real(_column(_row(a, k), k))
        column = choose(rows >= k, _column(a, k), 0) / B.sqrt(choose(pivot > 0, pivot, 1))
        a = a - column * _adjoint(column)
        columns.append(column)
    return B.concat(columns, B.ndim(a) - 1)


@operation(autocast="float32 on cpu")
def cholesky_ex(input: _Tensor, *, upper: bool = False, check_errors: bool = False) -> Any:
    _check_matrices("linalg.cholesky", input, square=True)
    lower = _lower_root(_hermitian_from(input, upper))
    info = _first_fault(~(real(_main_diagonal(lower)) > 0))
    if check_errors:
        _raise_on_fault("linalg.cholesky", info, "not positive-definite")
    return _CholeskyEx(B.compact(_adjoint(lower)) if upper else lower, info)


@operation(autocast="float32 on cpu")
def cholesky(input: _Tensor, *, upper: bool = False) -> _Tensor:
    return cholesky_ex(input, upper=upper, check_errors=True).L


@operation(autocast="float32 on cpu")
def tensorinv(input: _Tensor, ind: int = 2) -> _Tensor:
    front, back = B.shape(input)[:ind], B.shape(input)[ind:]
    return B.reshape(inv(B.reshape(input, (product(front), product(back)))), (*back, *front))


@operation(autocast="float32 on cpu")
def tensorsolve(input: _Tensor, other: _Tensor, dims: Optional[Sequence[int]] = None) -> _Tensor:
    moved = [] if dims is None else axes_of(dims, B.ndim(input))
    a = permuted(input, [*(axis for axis in range(B.ndim(input)) if axis not in moved), *moved])
    unknown = B.shape(a)[B.ndim(other) :]
    return B.reshape(solve(B.reshape(a, (count_of(other), product(unknown))), flat(other)), unknown)
