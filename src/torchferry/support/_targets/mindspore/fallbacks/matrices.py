"""Fallbacks for linear algebra."""

import math
from typing import Any, List, Optional, Tuple

import mindspore as ms
import numpy as np
from mindspore import ops

from ._shared import axis_of, constant, positions
from .devices import fills

_MAX_SWEEPS = 30


def _transposed(a: Any) -> Any:
    return ops.transpose(a, (*range(a.ndim - 2), a.ndim - 1, a.ndim - 2))


def _identity_like(a: Any, size: int) -> Any:
    return ops.broadcast_to(ops.eye(size, size, a.dtype), (*a.shape[:-2], size, size))


@fills("Ascend")
def inverse(input: Any) -> Any:
    return ops.matrix_solve(input, _identity_like(input, input.shape[-1]))


@fills("GPU")
def matrix_solve(matrix: Any, rhs: Any, adjoint: bool = False) -> Any:
    if adjoint:
        is_complex = matrix.dtype in (ms.complex64, ms.complex128)
        matrix = _transposed(ops.conj(matrix) if is_complex else matrix)
    inverted = ops.inverse(matrix)
    solution = ops.matmul(inverted, rhs)
    # One step of refinement wins back what multiplying by an inverse loses.
    return solution + ops.matmul(inverted, rhs - ops.matmul(matrix, solution))


@fills("GPU")
def cross(input: Any, other: Any, dim: Optional[int] = None) -> Any:
    axis = axis_of(dim, input) if dim is not None else (*input.shape, 3).index(3)
    if input.shape != other.shape or input.shape[axis : axis + 1] != (3,):
        raise ValueError(f"{input.shape} and {other.shape} must be equal, with an axis of size 3")
    a, b = (
        [ops.gather(v, positions(p), axis) for p in ([1, 2, 0], [2, 0, 1])] for v in (input, other)
    )
    return a[0] * b[1] - a[1] * b[0]


def _pairings(count: int) -> List[np.ndarray]:
    """Rounds in which every column meets every other. One that sits out is its own partner."""
    rounds = count if count % 2 else count - 1
    tables = []
    for turn in range(rounds):
        partners = (turn - np.arange(rounds)) % rounds
        if rounds < count:
            idle = int(np.flatnonzero(partners == np.arange(rounds))[0])
            partners = np.append(partners, idle)
            partners[idle] = count - 1
        tables.append(partners)
    return tables


def _orthogonalising_rotation(a: Any) -> Any:
    """Jacobi's one-sided method: the rotation V for which the columns of A V are orthogonal."""
    count, last = a.shape[-1], a.ndim - 1
    rotation, one = _identity_like(a, count), constant(1, a)
    precision = np.finfo("float64" if a.dtype == ms.float64 else "float32").eps
    noise = ops.sum(a * a, (-2, -1), True) * constant(precision**2, a)
    settled = False
    for _ in range(_MAX_SWEEPS):
        worst = 0.0
        for partners in _pairings(count):
            index, side = positions(partners), constant(np.sign(partners - np.arange(count)), a)
            other, squares = ops.gather(a, index, last), ops.sum(a * a, -2, True)
            other_squares = ops.gather(squares, index, last)
            product = ops.sum(a * other, -2, True) * ops.abs(side)
            gap = (other_squares - squares) * side
            tied = ops.abs(gap) <= noise
            angle = ops.atan(product * 2 / ops.where(tied, one, gap)) / 2
            angle = ops.where(tied, ops.sign(product) * constant(math.pi / 4, a), angle)
            cosine, sine = ops.cos(angle), ops.sin(angle) * side
            a = a * cosine - other * sine
            rotation = rotation * cosine - ops.gather(rotation, index, last) * sine
            allowed = ops.sqrt(squares * other_squares) * constant(precision * 16, a) + noise
            worst = max(worst, float(ops.amax(ops.abs(product) - allowed)))
        # The gradient converges one sweep after the values.
        if settled:
            break
        settled = worst <= 0
    return rotation


def _orthonormal_basis(a: Any) -> Tuple[Any, Any]:
    """Householder's QR, as the whole of Q and the diagonal of R."""
    rows, count = a.shape[-2:]
    basis, one = _identity_like(a, rows), constant(1, a)
    for k in range(min(count, rows - 1)):
        unit = constant(np.eye(rows)[:, k : k + 1], a)
        column = ops.narrow(a, a.ndim - 1, k, 1) * constant(np.arange(rows)[:, None] >= k, a)
        square = ops.sum(column * column, -2, True)
        length = ops.sqrt(ops.where(square > 0, square, one))
        normal = column + unit * ops.where(
            ops.narrow(column, a.ndim - 2, k, 1) < 0, -length, length
        )
        scaled = _transposed(normal) * 2 / ops.sum(normal * normal, -2, True)
        a = a - normal * ops.matmul(scaled, a)
        basis = basis - ops.matmul(basis, normal) * scaled
    return basis, ops.sum(a * constant(np.eye(rows, count), a), -2)


@fills("Ascend")
def svd(input: Any, full_matrices: bool = False, compute_uv: bool = True) -> Any:
    if input.ndim < 2 or input.dtype not in (ms.float32, ms.float64):
        raise TypeError("svd takes matrices of float32 or float64")
    is_wide = input.shape[-2] < input.shape[-1]
    a = _transposed(input) if is_wide else input
    peak = ops.stop_gradient(ops.amax(ops.abs(a), (-2, -1), True))
    peak = ops.where(peak > 0, peak, constant(1, a))  # Squares of squares must stay in range.
    a = a / peak
    v, last = _orthogonalising_rotation(a), a.ndim - 1
    lengths = ops.stop_gradient(ops.sum(ops.square(ops.matmul(a, v)), -2, True))
    v = ops.gather_elements(v, last, ops.broadcast_to(ops.argsort(lengths, -1, True), v.shape))
    u, diagonal = _orthonormal_basis(ops.matmul(a, v))
    values = ops.abs(diagonal) * ops.squeeze(peak, -1)
    if not compute_uv:
        return values
    v = ops.where(ops.expand_dims(diagonal, -2) < 0, -v, v)
    u = u if full_matrices else ops.narrow(u, last, 0, a.shape[-1])
    return (values, v, u) if is_wide else (values, u, v)


def _vector_norm(sizes: Any, order: float, axes: Tuple[int, ...]) -> Any:
    if math.isinf(order):
        return (ops.amax if order > 0 else ops.amin)(sizes, axes, True)
    if order == 0:
        return ops.sum(ops.cast(ops.ne(sizes, 0), sizes.dtype), axes, True)
    total = ops.sum(ops.pow(sizes, constant(order, sizes)), axes, True)
    if order < 0:
        return ops.pow(total, constant(1 / order, sizes))
    vanishes = ops.equal(total, 0)  # There the root's gradient is infinite, and the norm's is 0.
    root = ops.pow(ops.where(vanishes, constant(1, total), total), constant(1 / order, sizes))
    return ops.where(vanishes, constant(0, total), root)


def _matrix_norm(a: Any, order: Any, axes: Tuple[int, ...]) -> Any:
    if order in ("nuc", 2, -2):
        others = [axis for axis in range(a.ndim) if axis not in axes]
        values = svd(ops.transpose(a, (*others, *axes)), compute_uv=False)
        found = _vector_norm(values, 1 if order == "nuc" else order * math.inf, (-1,))
        return ops.reshape(found, tuple(1 if n in axes else size for n, size in enumerate(a.shape)))
    if order not in (1, -1, math.inf, -math.inf):
        raise ValueError(f"there is no matrix norm of order {order!r}")
    summed, compared = axes if abs(order) == 1 else axes[::-1]
    return _vector_norm(ops.sum(ops.abs(a), summed, True), order * math.inf, (compared,))


@fills("Ascend")
def norm(
    A: Any, ord: Any = None, dim: Any = None, keepdim: bool = False, *, dtype: Any = None
) -> Any:
    dtype = dtype or A.dtype
    a = ops.cast(ops.cast(A, dtype), ms.float32 if dtype == ms.float16 else dtype)
    dims = range(a.ndim) if dim is None else [dim] if isinstance(dim, int) else dim
    axes = tuple(axis_of(axis, a) for axis in dims)
    if ord is None or (ord == "fro" and len(axes) == 2):
        result = _vector_norm(ops.abs(a), 2, axes)
    elif len(axes) == 2:
        result = _matrix_norm(a, ord, axes)
    elif len(axes) == 1 and not isinstance(ord, str):
        result = _vector_norm(ops.abs(a), ord, axes)
    else:
        raise ValueError(f"there is no norm of order {ord!r} over {len(axes)} axes")
    if not keepdim:
        result = ops.reshape(result, tuple(n for axis, n in enumerate(a.shape) if axis not in axes))
    return ops.cast(result, dtype) if dtype == ms.float16 else result
