"""`torch._foreach_*`: one function over each tensor of a list."""

from typing import Any, Callable, Dict, Iterator, Sequence, Tuple

from .. import _backend as B
from .._core import views
from .._core.arguments import axis_of, is_tensor, product
from .._core.operations import methods, operation
from .._ops.joining import cat
from .._ops.norms import _vector_norm
from .._ops.reductions import amax

_Tensors = Sequence[B.Tensor]


def _named(name: str) -> Callable[..., Any]:
    return lambda *args, **kwargs: methods[name](*args, **kwargs)


def _fused(name: str) -> Callable[..., Any]:
    def fused(x: B.Tensor, a: B.Tensor, b: B.Tensor, value: Any = 1, scalars: Any = None) -> Any:
        return _named(name)(x, a, b, value=value if scalars is None else scalars)

    return fused


def _calls(args: Sequence[Any], kwargs: Dict[str, Any]) -> Iterator[Any]:
    """A list, or a 1-D tensor of factors, has one entry for each call. The rest are shared."""

    def is_spread(value: Any) -> bool:
        return isinstance(value, (list, tuple)) or (is_tensor(value) and B.ndim(value) == 1)

    lengths = {len(value) for value in (*args, *kwargs.values()) if is_spread(value)}
    if len(lengths) != 1 or 0 in lengths:
        raise RuntimeError("Tensor lists must have the same length, of at least one")
    for i in range(lengths.pop()):
        named = {key: value[i] if is_spread(value) else value for key, value in kwargs.items()}
        yield [value[i] if is_spread(value) else value for value in args], named


def _mapped(function: Callable[..., Any]) -> Tuple[Any, Any]:
    def returning(*args: Any, **kwargs: Any) -> _Tensors:
        return tuple(function(*given, **named) for given, named in _calls(args, kwargs))

    def in_place(*args: Any, **kwargs: Any) -> _Tensors:
        for given, named in _calls(args, kwargs):
            views.write_result(given[0], function(*given, **named), *given[1:])
        return args[0]

    return returning, in_place


_foreach_abs, _foreach_abs_ = _mapped(_named("abs"))
_foreach_acos, _foreach_acos_ = _mapped(_named("acos"))
_foreach_add, _foreach_add_ = _mapped(_named("add"))
_foreach_addcdiv, _foreach_addcdiv_ = _mapped(_fused("addcdiv"))
_foreach_addcmul, _foreach_addcmul_ = _mapped(_fused("addcmul"))
_foreach_asin, _foreach_asin_ = _mapped(_named("asin"))
_foreach_atan, _foreach_atan_ = _mapped(_named("atan"))
_foreach_ceil, _foreach_ceil_ = _mapped(_named("ceil"))
_foreach_clamp_max, _foreach_clamp_max_ = _mapped(_named("clamp_max"))
_foreach_clamp_min, _foreach_clamp_min_ = _mapped(_named("clamp_min"))
_foreach_cos, _foreach_cos_ = _mapped(_named("cos"))
_foreach_cosh, _foreach_cosh_ = _mapped(_named("cosh"))
_foreach_div, _foreach_div_ = _mapped(_named("div"))
_foreach_erf, _foreach_erf_ = _mapped(_named("erf"))
_foreach_erfc, _foreach_erfc_ = _mapped(_named("erfc"))
_foreach_exp, _foreach_exp_ = _mapped(_named("exp"))
_foreach_expm1, _foreach_expm1_ = _mapped(_named("expm1"))
_foreach_floor, _foreach_floor_ = _mapped(_named("floor"))
_foreach_frac, _foreach_frac_ = _mapped(_named("frac"))
_foreach_lerp, _foreach_lerp_ = _mapped(_named("lerp"))
_foreach_lgamma, _foreach_lgamma_ = _mapped(_named("lgamma"))
_foreach_log, _foreach_log_ = _mapped(_named("log"))
_foreach_log10, _foreach_log10_ = _mapped(_named("log10"))
_foreach_log1p, _foreach_log1p_ = _mapped(_named("log1p"))
_foreach_log2, _foreach_log2_ = _mapped(_named("log2"))
_foreach_maximum, _foreach_maximum_ = _mapped(_named("clamp_min"))
_foreach_minimum, _foreach_minimum_ = _mapped(_named("clamp_max"))
_foreach_mul, _foreach_mul_ = _mapped(_named("mul"))
_foreach_neg, _foreach_neg_ = _mapped(_named("neg"))
_foreach_pow, _foreach_pow_ = _mapped(_named("pow"))
_foreach_reciprocal, _foreach_reciprocal_ = _mapped(_named("reciprocal"))
_foreach_round, _foreach_round_ = _mapped(_named("round"))
_foreach_rsqrt, _foreach_rsqrt_ = _mapped(_named("rsqrt"))
_foreach_sigmoid, _foreach_sigmoid_ = _mapped(_named("sigmoid"))
_foreach_sign, _foreach_sign_ = _mapped(_named("sign"))
_foreach_sin, _foreach_sin_ = _mapped(_named("sin"))
_foreach_sinh, _foreach_sinh_ = _mapped(_named("sinh"))
_foreach_sqrt, _foreach_sqrt_ = _mapped(_named("sqrt"))
_foreach_sub, _foreach_sub_ = _mapped(_named("sub"))
_foreach_tan, _foreach_tan_ = _mapped(_named("tan"))
_foreach_tanh, _foreach_tanh_ = _mapped(_named("tanh"))
_foreach_trunc, _foreach_trunc_ = _mapped(_named("trunc"))
_foreach_clone = _mapped(_named("clone"))[0]
_foreach_max = _mapped(amax)[0]


def _foreach_norm(tensors: _Tensors, ord: Any = 2, dtype: Any = None) -> _Tensors:
    return tuple(_vector_norm(x, ord, None, False, dtype) for x in tensors)


def _foreach_copy_(tensors: _Tensors, src: _Tensors, non_blocking: bool = False) -> _Tensors:
    for given, _ in _calls([tensors, src], {}):
        views.write(*given)
    return tensors


def _foreach_zero_(tensors: _Tensors) -> _Tensors:
    return _foreach_copy_(tensors, [B.full((), 0, B.dtype(x), x) for x in tensors])


@operation
def _chunk_cat(tensors: _Tensors, dim: int, num_chunks: int) -> B.Tensor:
    """Pads each tensor to split evenly along `dim`, and joins the chunks of the same number."""
    if not tensors or num_chunks < 1:
        raise RuntimeError("_chunk_cat expects at least one tensor, and a positive num_chunks")
    if dim < 0 and len(set(map(B.ndim, tensors))) > 1:
        raise RuntimeError("_chunk_cat expects a non-negative dim when the ranks differ")
    axis, rows = axis_of(dim, B.ndim(tensors[0])), []
    for x in tensors:
        before, (size, *after) = B.shape(x)[:axis], B.shape(x)[axis:]
        padding = B.full((*before, -size % num_chunks, *after), 0, B.dtype(x), x)
        width = -(-size // num_chunks) * product(after)
        rows.append(B.reshape(B.concat([x, padding], axis), (*before, num_chunks, width)))
    return cat(rows, -1)
