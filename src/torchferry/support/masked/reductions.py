"""Reductions that skip what a mask leaves out, by putting a neutral value in its place."""

from typing import Any, Callable

from .. import _backend as B
from .._core import dtypes
from .._core.arguments import broadcast
from .._core.promotion import as_bool, cast, floating
from .._ops import exponentials, moments, norms, reductions, scans, sorting
from .._ops.conversion import iinfo
from .._ops.pointwise import clamp, isnan
from .._ops.shorthand import INF, NAN, choose, holds_anywhere, is_inexact, require_inexact
from .._ops.softmax import log_softmax as _log_softmax
from .._ops.softmax import softmax as _softmax


def _extreme(x: B.Tensor, highest: bool) -> Any:
    if is_inexact(x):
        return INF if highest else -INF
    if B.dtype(x) is dtypes.bool_:
        return highest
    return iinfo(B.dtype(x)).max if highest else iinfo(B.dtype(x)).min


def _filled(x: B.Tensor, mask: Any, neutral: Any, dtype: Any = None) -> B.Tensor:
    """`neutral` is a number, or "highest" or "lowest" for the dtype's own."""
    x = x if dtype is None else cast(x, dtypes.checked(dtype))
    if mask is None:
        return x
    value = _extreme(x, neutral == "highest") if isinstance(neutral, str) else neutral
    return choose(broadcast(as_bool(mask), B.shape(x)), x, value)


def _reduction(function: Callable[..., Any], neutral: Any) -> Callable[..., Any]:
    def reduce(
        input: B.Tensor,
        dim: Any = None,
        *,
        keepdim: Any = False,
        dtype: Any = None,
        mask: Any = None,
    ) -> B.Tensor:
        return function(_filled(input, mask, neutral, dtype), dim, keepdim)

    return reduce


def _along(function: Callable[..., Any], neutral: Any) -> Callable[..., Any]:
    def apply(input: B.Tensor, dim: int, *, dtype: Any = None, mask: Any = None) -> B.Tensor:
        return function(_filled(input, mask, neutral, dtype), dim)

    return apply


sum = _reduction(reductions.sum, 0)
prod = _reduction(reductions.prod, 1)
amax = _reduction(reductions.amax, "lowest")
amin = _reduction(reductions.amin, "highest")
# PyTorch gives these positions the dtype of the input.
argmax = _reduction(lambda x, *where: cast(reductions.argmax(x, *where), B.dtype(x)), "lowest")
argmin = _reduction(lambda x, *where: cast(reductions.argmin(x, *where), B.dtype(x)), "highest")
logsumexp = _reduction(reductions.logsumexp, "lowest")
cumsum = _along(scans.cumsum, 0)
cumprod = _along(scans.cumprod, 1)
softmax = _along(_softmax, "lowest")
log_softmax = _along(_log_softmax, "lowest")
softmin = _along(lambda x, dim: _softmax(-x, dim), "highest")


def _count(x: B.Tensor, dim: Any, keepdim: Any, mask: Any) -> B.Tensor:
    return sum(B.full(B.shape(x), 1, dtypes.int64, x), dim, keepdim=keepdim, mask=mask)


def mean(
    input: B.Tensor, dim: Any = None, *, keepdim: Any = False, dtype: Any = None, mask: Any = None
) -> B.Tensor:
    total = sum(input, dim, keepdim=keepdim, dtype=dtype, mask=mask)
    require_inexact("masked.mean", total)
    return total / _count(input, dim, keepdim, mask)


def median(
    input: B.Tensor, dim: int = -1, *, keepdim: bool = False, dtype: Any = None, mask: Any = None
) -> B.Tensor:
    x = input if dtype is None else cast(input, dtypes.checked(dtype))
    found = sorting.nanmedian(
        _filled(x if is_inexact(x) else cast(x, dtypes.float64), mask, NAN), dim, keepdim
    )
    if not is_inexact(x) and holds_anywhere(isnan(found.values)):
        raise ValueError(
            "masked median expects no fully masked out rows if dtype is not floating point"
        )
    return cast(found.values, B.dtype(x))


def _dispersion(finish: Callable[[B.Tensor], B.Tensor]) -> Callable[..., Any]:
    def dispersion(
        input: B.Tensor,
        dim: Any = None,
        unbiased: Any = None,
        *,
        correction: Any = None,
        keepdim: Any = False,
        dtype: Any = None,
        mask: Any = None,
    ) -> B.Tensor:
        x = floating(_filled(input, None, 0, dtype))
        lost = correction if correction is not None else 1 if unbiased is None else int(unbiased)
        gaps = _filled(x - mean(x, dim, keepdim=True, mask=mask), mask, 0)
        freedom = clamp(cast(_count(x, dim, keepdim, mask), B.dtype(x)) - lost, 0)
        return finish(sum(moments._squared_size(gaps), dim, keepdim=keepdim) / freedom)

    return dispersion


var = _dispersion(lambda variance: variance)
std = _dispersion(B.sqrt)


def norm(
    input: B.Tensor,
    ord: float,
    dim: Any = None,
    *,
    keepdim: Any = False,
    dtype: Any = None,
    mask: Any = None,
) -> B.Tensor:
    return norms._vector_norm(
        _filled(input, mask, INF if ord == -INF else 0, dtype), ord, dim, keepdim
    )


def normalize(
    input: B.Tensor,
    ord: float,
    dim: int,
    *,
    eps: float = 1e-12,
    dtype: Any = None,
    mask: Any = None,
) -> B.Tensor:
    size = norm(input, ord, dim, keepdim=True, dtype=dtype, mask=mask)
    return _filled(input, mask, 0, dtype) / clamp(size, eps)


def logaddexp(
    input: B.Tensor,
    other: B.Tensor,
    *,
    dtype: Any = None,
    input_mask: Any = None,
    other_mask: Any = None,
) -> B.Tensor:
    return exponentials.logaddexp(
        _filled(input, input_mask, "lowest", dtype), _filled(other, other_mask, "lowest", dtype)
    )
