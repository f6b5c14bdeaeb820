"""Kernels for matrix factorisations and Fourier transforms.

Paddle raises where a matrix is unfit. These then decline, and the decomposition says why.
"""

import functools
from typing import Any, Callable

import paddle
from paddle import _C_ops as C

from ..tensors import TENSOR_TYPES, compact, full, shape


def _on_real_matrices(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def run(*args: Any) -> Any:
        tensors = [arg for arg in args if isinstance(arg, TENSOR_TYPES)]
        if tensors[0].dtype not in (paddle.float32, paddle.float64) or any(
            0 in x.shape for x in tensors
        ):
            return NotImplemented
        try:
            return function(*map(compact, tensors), *args[len(tensors) :])
        except (ValueError, RuntimeError):
            return NotImplemented

    return run


def _is_differentiated(x: Any) -> bool:
    return paddle.is_grad_enabled() and not x.stop_gradient


@_on_real_matrices
def pivoted_lu(a: Any) -> Any:
    # Small matrices are decomposed, which also gives them second derivatives.
    if _is_differentiated(a) and (a.shape[-1] != a.shape[-2] or a.shape[-1] <= 8):
        return NotImplemented
    return C.lu(a, True)[:2]


@_on_real_matrices
def substitution(a: Any, b: Any, upper: bool, unit: bool) -> Any:
    return C.triangular_solve(a, b, upper, False, unit)


@_on_real_matrices
def solve_square(a: Any, b: Any) -> Any:
    return C.solve(a, b), full(shape(a)[:-2], 0, paddle.int32, a)


@_on_real_matrices
def lower_root(a: Any) -> Any:
    return C.cholesky(a, False)


@_on_real_matrices
def orthogonal_and_triangle(a: Any, complete: bool) -> Any:
    if _is_differentiated(a):
        return NotImplemented  # The gradient kernel crashes the process if a factor is unused.
    return C.qr(a, "complete" if complete else "reduced")


@_on_real_matrices
def singular_factors(a: Any, full_matrices: bool) -> Any:
    return C.svd(a, full_matrices)


@_on_real_matrices
def symmetric_eigenpairs(a: Any) -> Any:
    return C.eigh(a, "L")


def general_eigenpairs(a: Any) -> Any:
    return C.eig(compact(a))


def fourier(x: Any, axis: int, inverse: bool) -> Any:
    if 0 in x.shape:
        return NotImplemented
    return C.fft_c2c(compact(x), [axis], "forward" if inverse else "backward", not inverse)
