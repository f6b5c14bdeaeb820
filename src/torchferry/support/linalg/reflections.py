"""QR factors, by Householder reflections in LAPACK's layout."""

from typing import Any, Tuple

from .. import _backend as B
from .._core.kernels import kernel
from .._core.operations import operation
from .._core.results import named_result
from .._ops.moments import _root
from .._ops.rearranging import triu
from .._ops.shorthand import choose, drop_axis, insert_axis, positions_along
from .basics import _adjoint, _check_matrices, _identity
from .elimination import _column, _row

_Qr = named_result("linalg_qr", "Q R")


def _reflected(x: B.Tensor, normal: B.Tensor, tau: B.Tensor) -> B.Tensor:
    return x - normal * tau * B.matmul(_adjoint(normal), x)


def _normal(packed: B.Tensor, k: int) -> B.Tensor:
    rows = positions_along(B.shape(packed)[-2], 0, 2, device=packed)
    return choose(rows == k, 1, choose(rows > k, _column(packed, k), 0))


def _reflectors(a: B.Tensor) -> Tuple[B.Tensor, B.Tensor]:
    *batch, height, width = B.shape(a)
    rows, columns = positions_along(height, 0, 2, device=a), B.arange(width, a)
    taus = [B.full((*batch, 0), 0, B.dtype(a), a)]
    for k in range(min(height, width)):
        head, tail = _column(_row(a, k), k), choose(rows > k, _column(a, k), 0)
        tail_square = B.reduce_sum(tail * tail, [len(batch)], True)
        is_done, length = tail_square == 0, _root(head * head + tail_square)
        top = B.where(is_done, head, B.where(head < 0, length, -length))
        tau = (top - head) / choose(top == 0, 1, top)
        packed = B.where(rows == k, top, tail / choose(is_done, 1, head - top))
        rest = B.where(columns > k, _reflected(a, choose(rows == k, 1, packed), tau), a)
        a = B.where((rows >= k) & (columns == k), packed, rest)
        taus.append(drop_axis(tau, -1))
    return B.clone(a), B.concat(taus, len(batch))


def _times_q(packed: B.Tensor, taus: B.Tensor, x: B.Tensor) -> B.Tensor:
    for k in reversed(range(B.shape(taus)[-1])):
        x = _reflected(x, _normal(packed, k), insert_axis(_column(taus, k), -1))
    return B.clone(x)


@operation(autocast="float32 on cpu")
def householder_product(input: B.Tensor, tau: B.Tensor) -> B.Tensor:
    _check_matrices("linalg.householder_product", input)
    height, width = B.shape(input)[-2:]
    if not height >= width >= B.shape(tau)[-1] or B.shape(tau)[:-1] != B.shape(input)[:-2]:
        raise RuntimeError("householder_product needs rows >= columns >= reflectors, in one batch")
    return _times_q(input, tau, _identity(input, height, width))


@kernel
def _orthogonal_and_triangle(a: B.Tensor, complete: bool) -> Tuple[B.Tensor, B.Tensor]:
    height, width = B.shape(a)[-2:]
    inner = height if complete else min(height, width)
    packed, taus = _reflectors(a)
    return _times_q(packed, taus, _identity(a, height, inner)), triu(packed[..., :inner, :])


@operation(autocast="float32 on cpu")
def qr(A: B.Tensor, mode: str = "reduced") -> Any:
    _check_matrices("linalg.qr", A, real=True)
    if mode not in ("reduced", "complete", "r"):
        raise RuntimeError(f"qr: mode must be 'reduced', 'complete' or 'r', not {mode!r}")
    q, r = _orthogonal_and_triangle(A, mode == "complete")
    return _Qr(B.full((0,), 0, B.dtype(A), A) if mode == "r" else q, r)
