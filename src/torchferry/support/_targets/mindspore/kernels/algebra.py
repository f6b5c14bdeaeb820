"""Kernels for complex numbers and for matrices."""

from typing import Any, Optional

import mindspore as ms

from ..arithmetic import add
from ..fallbacks import ops as fallbacks
from ..fallbacks.devices import is_missing
from ..launching import launcher, op
from ..movement import concat, permute, reshape, take_range
from ..private import static_shape
from ..tensors import cast, compact, dtype, ndim, shape, zeros_in_graph
from ._guards import in_float32, is_differentiated


def pairs_to_complex(pairs: Any) -> Any:
    sizes, last = shape(pairs)[:-1], ndim(pairs) - 1
    if 0 in sizes:
        kind = ms.complex128 if dtype(pairs) is ms.float64 else ms.complex64
        return zeros_in_graph(sizes, kind, pairs)
    return reshape(op("Complex")(*[take_range(pairs, last, n, n + 1) for n in (0, 1)]), sizes)


def complex_to_pairs(x: Any) -> Any:
    sizes = shape(x)
    if 0 in sizes:
        kind = ms.float64 if dtype(x) is ms.complex128 else ms.float32
        return zeros_in_graph((*sizes, 2), kind, x)
    column = reshape(x, (*sizes, 1))
    real = launcher(fallbacks.real) if is_missing("mindspore.ops.real") else op("Real")
    return concat([real(column), op("Imag")(column)], len(sizes))


@in_float32
def linear(x: Any, weight: Any, bias: Optional[Any]) -> Any:
    sizes, weights = shape(x), static_shape(weight)
    if len(weights) != 2 or sizes[-1] != weights[1]:
        return NotImplemented
    if bias is not None and static_shape(bias) != weights[:1]:
        return NotImplemented
    rows = x if len(sizes) == 2 else reshape(x, (-1, weights[1]))
    rows = op("MatMul", False, True)(rows, weight)
    if bias is not None:
        rows = (add if is_missing("mindspore.ops.bias_add") else op("BiasAdd"))(rows, bias)
    return rows if len(sizes) == 2 else reshape(rows, (*sizes[:-1], weights[0]))


@in_float32
def row_products(x: Any, y: Any) -> Any:
    if ndim(x) < 3 or shape(x)[:-2] != shape(y)[:-2] or shape(x)[-1] != shape(y)[-1]:
        return NotImplemented
    return op("BatchMatMul", False, True)(x, y)


def _as_dtype(x: Any, kind: Any) -> Any:
    return x if dtype(x) is kind else cast(x, kind)


def singular_factors(a: Any, full: bool) -> Any:
    if is_missing("mindspore.ops.svd") or is_differentiated(a) or 0 in static_shape(a):
        return NotImplemented
    values, left, right = op("Svd", full, True)(compact(_as_dtype(a, ms.float64)))
    swapped = [*range(ndim(a) - 2), ndim(a) - 1, ndim(a) - 2]
    return [_as_dtype(x, dtype(a)) for x in (left, values, compact(permute(right, swapped)))]


def general_eigenpairs(a: Any) -> Any:
    if is_differentiated(a) or 0 in static_shape(a):
        return NotImplemented
    return op("Eig", True)(compact(a))
