"""Whether tensors are equal, or nearly so."""

from .. import _backend as B
from .._core import meta
from .._core.operations import operation
from .._core.promotion import floating
from .pointwise import isfinite, isnan
from .reductions import all as _all
from .shorthand import require_same_dtype


@operation(method=True)
def equal(input: B.Tensor, other: B.Tensor) -> bool:
    meta.require_values("equal")
    return B.shape(input) == B.shape(other) and bool(B.to_numpy(_all(input == other)))


@operation(method=True)
def isclose(
    input: B.Tensor,
    other: B.Tensor,
    rtol: float = 1e-05,
    atol: float = 1e-08,
    equal_nan: bool = False,
) -> B.Tensor:
    require_same_dtype("isclose", input, other)
    if rtol < 0 or atol < 0:
        raise RuntimeError("rtol and atol must be greater than or equal to zero")
    x, y = floating(B.detach(input)), floating(B.detach(other))
    close, error = input == other, B.absolute(x - y)
    if rtol or atol:
        close = close | (isfinite(error) & (error <= B.absolute(y * rtol) + atol))
    return close | (isnan(x) & isnan(y)) if equal_nan else close


@operation(method=True)
def allclose(
    input: B.Tensor,
    other: B.Tensor,
    rtol: float = 1e-05,
    atol: float = 1e-08,
    equal_nan: bool = False,
) -> bool:
    meta.require_values("allclose")
    return bool(B.to_numpy(_all(isclose(input, other, rtol, atol, equal_nan))))
