"""Powers and products of matrices."""

import functools
import math
from typing import Optional, Sequence

from .. import _backend as B
from .._core import dtypes
from .._core.arguments import count_of
from .._core.operations import operation
from .._core.promotion import cast, promote_types
from .._ops import products, slicing
from .._ops.complexes import conj
from .._ops.pointwise import _as_step
from .._ops.reductions import _accumulable, amax
from .._ops.reductions import sum as _sum
from .._ops.shorthand import INF, choose, filled_like, scalar_of, stacked, with_an_axis
from .basics import _check_matrices, _identity
from .elimination import inv

_TAYLOR_TERMS = 14


@operation
def matrix_power(input: B.Tensor, n: int) -> B.Tensor:
    if B.ndim(input) < 2 or B.shape(input)[-1] != B.shape(input)[-2]:
        raise RuntimeError(f"matrix_power takes square matrices, not {list(B.shape(input))}")
    if n < 0:
        return matrix_power(inv(input), -n)
    if n <= 1:
        return B.clone(input if n else _as_step(_identity(input, *B.shape(input)[-2:]), input))
    half = matrix_power(input, n // 2)
    return half @ half @ input if n % 2 else half @ half


@operation
def matrix_exp(input: B.Tensor) -> B.Tensor:
    """Taylor's series of a scaled-down matrix, squared back up."""
    _check_matrices("linalg.matrix_exp", input, square=True)
    a = cast(input, promote_types(B.dtype(input), dtypes.float64))
    if B.is_traced(a):
        halvings = 20
    else:
        sizes = _sum(B.absolute(B.detach(a)), -1)
        size = scalar_of(amax(choose(sizes < INF, sizes, 0))) if count_of(a) else 0
        halvings = max(math.frexp(size)[1] + 1, 0)
    a, identity = a * 0.5**halvings, _identity(a, *B.shape(a)[-2:])
    result = identity
    for k in range(_TAYLOR_TERMS, 0, -1):
        result = identity + a @ result / k
    for _ in range(halvings):
        result = result @ result
    return cast(result, B.dtype(input))


@operation(autocast="lower")
def multi_dot(tensors: Sequence[B.Tensor]) -> B.Tensor:
    if len(tensors) < 2:
        raise RuntimeError(f"multi_dot needs at least 2 tensors, but got {len(tensors)}")
    return functools.reduce(products.matmul, tensors)


@operation(autocast="lower")
def vecdot(x: B.Tensor, y: B.Tensor, *, dim: int = -1) -> B.Tensor:
    return _sum(conj(x) * y, dim)


@operation(autocast="widest on cuda")
def cross(input: B.Tensor, other: B.Tensor, *, dim: int = -1) -> B.Tensor:
    return products.cross(input, other, dim)


@operation
def diagonal(A: B.Tensor, *, offset: int = 0, dim1: int = -2, dim2: int = -1) -> B.Tensor:
    return slicing.diagonal(A, offset, dim1, dim2)


@operation
def vander(x: B.Tensor, N: Optional[int] = None) -> B.Tensor:
    x = _accumulable(with_an_axis(x), None)
    count = B.shape(x)[-1] if N is None else N
    powers = [filled_like(x, 1)]
    while len(powers) < count:
        powers.append(powers[-1] * x)
    return B.take_range(stacked(powers, -1), B.ndim(x), 0, count)
