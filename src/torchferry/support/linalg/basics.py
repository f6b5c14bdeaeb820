"""What the factorisations share: checks, errors and small matrix helpers."""

from typing import List

from .. import _backend as B
from .._base.errors import refuse
from .._core import dtypes
from .._core.arguments import broadcast, broadcast_shape
from .._core.promotion import cast
from .._ops.complexes import conj
from .._ops.rearranging import _diagonal_numbers, tril, triu
from .._ops.reductions import argmax
from .._ops.shorthand import (
    choose,
    holds_anywhere,
    is_complex_valued,
    padded,
    require_inexact,
    require_same_dtype,
    transposed,
    with_gradient_of,
)


class LinAlgError(RuntimeError):
    """A matrix is singular, or otherwise unfit for a factorisation."""


def _check_matrices(api: str, x: B.Tensor, square: bool = False, real: bool = False) -> None:
    require_inexact(api, x)
    shape = B.shape(x)
    if len(shape) < 2 or (square and shape[-1] != shape[-2]):
        kind = "square matrices" if square else "matrices"
        raise RuntimeError(f"{api} takes {kind}, but got shape {list(shape)}")
    if real and is_complex_valued(x):
        refuse(f"torch.{api}", "it is not ported for complex input. Use a real block matrix.")


def _adjoint(x: B.Tensor) -> B.Tensor:
    return conj(transposed(x))


def _identity(like: B.Tensor, rows: int, columns: int) -> B.Tensor:
    """One for each matrix of the batch `like`."""
    ones = cast(_diagonal_numbers(rows, columns, device=like) == 0, B.dtype(like))
    return broadcast(ones, (*B.shape(like)[:-2], rows, columns))


def _line_up(api: str, a: B.Tensor, b: B.Tensor) -> List[B.Tensor]:
    """The two sides of `a @ x = b`, with one batch shape."""
    require_same_dtype(api, a, b)
    if B.ndim(b) < 2 or B.shape(a)[-2] != B.shape(b)[-2]:
        raise RuntimeError(f"{api}: shapes {list(B.shape(a))} and {list(B.shape(b))} do not fit")
    batch = broadcast_shape(B.shape(a)[:-2], B.shape(b)[:-2])
    return [broadcast(x, (*batch, *B.shape(x)[-2:])) for x in (a, b)]


def _hermitian_from(x: B.Tensor, upper: bool) -> B.Tensor:
    """Reads one triangle. PyTorch still spreads the gradient over both."""
    x = _adjoint(x) if upper else x
    return with_gradient_of(tril(x) + triu(_adjoint(x), 1), (x + _adjoint(x)) * 0.5)


def _first_fault(faulty: B.Tensor) -> B.Tensor:
    """LAPACK's `info`: the first True along the last axis, counted from 1, or else 0."""
    first = argmax(padded(faulty, B.ndim(faulty) - 1, 1, 0, False), -1)
    return cast(first, dtypes.int32)


def _raise_on_fault(api: str, info: B.Tensor, problem: str) -> None:
    if holds_anywhere(info != 0):
        raise LinAlgError(f"{api}: the input is {problem}")


def _ratio(numerator: B.Tensor, denominator: B.Tensor) -> B.Tensor:
    """Zero over zero is zero, as for a result that the loss does not use."""
    return numerator / choose((numerator == 0) & (denominator == 0), 1, denominator)
