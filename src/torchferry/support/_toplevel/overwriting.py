"""The in-place methods that `torch` also has as functions."""

from typing import Any, Callable

from .. import _backend as B
from .._core.operations import operation, overwriting
from .._ops import (
    arithmetic,
    bessel,
    complexes,
    discrete,
    exponentials,
    gaussian,
    pointwise,
    products,
    trigonometry,
)
from .._tensor import gradients, shapes, writes
from . import layers


def _as_function(method: Callable[..., Any]) -> Callable[..., Any]:
    def function(input: B.Tensor, *args: Any, **kwargs: Any) -> B.Tensor:
        return method(input, *args, **kwargs)

    return operation(function, composite=True)


def _in_place(function: Callable[..., Any]) -> Callable[..., Any]:
    return operation(overwriting(function), writes=True)


abs_ = _in_place(pointwise.abs)
acos_ = _in_place(trigonometry.acos)
acosh_ = _in_place(trigonometry.acosh)
addmv_ = _in_place(products.addmv)
arccos_ = _in_place(trigonometry.arccos)
arccosh_ = _in_place(trigonometry.arccosh)
arcsin_ = _in_place(trigonometry.arcsin)
arcsinh_ = _in_place(trigonometry.arcsinh)
arctan_ = _in_place(trigonometry.arctan)
arctanh_ = _in_place(trigonometry.arctanh)
asin_ = _in_place(trigonometry.asin)
asinh_ = _in_place(trigonometry.asinh)
atan_ = _in_place(trigonometry.atan)
atanh_ = _in_place(trigonometry.atanh)
ceil_ = _in_place(pointwise.ceil)
celu_ = _in_place(layers.celu)
clamp_ = _in_place(pointwise.clamp)
clamp_max_ = _in_place(pointwise.clamp_max)
clamp_min_ = _in_place(pointwise.clamp_min)
clip_ = _in_place(pointwise.clip)
conj_physical_ = _in_place(complexes.conj_physical)
cos_ = _in_place(trigonometry.cos)
cosh_ = _in_place(trigonometry.cosh)
deg2rad_ = _in_place(trigonometry.deg2rad)
dropout_ = _in_place(layers.dropout)
erf_ = _in_place(pointwise.erf)
erfc_ = _in_place(gaussian.erfc)
exp2_ = _in_place(exponentials.exp2)
exp_ = _in_place(pointwise.exp)
expm1_ = _in_place(exponentials.expm1)
fix_ = _in_place(pointwise.fix)
floor_ = _in_place(pointwise.floor)
frac_ = _in_place(pointwise.frac)
gcd_ = _in_place(discrete.gcd)
i0_ = _in_place(bessel.i0)
lcm_ = _in_place(discrete.lcm)
ldexp_ = _in_place(exponentials.ldexp)
log10_ = _in_place(exponentials.log10)
log1p_ = _in_place(exponentials.log1p)
log2_ = _in_place(exponentials.log2)
log_ = _in_place(pointwise.log)
logit_ = _in_place(exponentials.logit)
nan_to_num_ = _in_place(pointwise.nan_to_num)
neg_ = _in_place(arithmetic.neg)
negative_ = _in_place(arithmetic.negative)
rad2deg_ = _in_place(trigonometry.rad2deg)
reciprocal_ = _in_place(pointwise.reciprocal)
relu_ = _in_place(layers.relu)
round_ = _in_place(pointwise.round)
rrelu_ = _in_place(layers.rrelu)
rsqrt_ = _in_place(pointwise.rsqrt)
selu_ = _in_place(layers.selu)
sigmoid_ = _in_place(pointwise.sigmoid)
sin_ = _in_place(trigonometry.sin)
sinc_ = _in_place(trigonometry.sinc)
sinh_ = _in_place(trigonometry.sinh)
sqrt_ = _in_place(pointwise.sqrt)
square_ = _in_place(pointwise.square)
tan_ = _in_place(trigonometry.tan)
tanh_ = _in_place(pointwise.tanh)
threshold_ = _in_place(layers.threshold)
trunc_ = _in_place(pointwise.trunc)
xlogy_ = _in_place(exponentials.xlogy)

as_strided_ = _as_function(shapes.as_strided_)
detach_ = _as_function(gradients.detach_)
fill_ = _as_function(writes.fill_)
index_put_ = _as_function(writes.index_put_)
resize_as_ = _as_function(shapes.resize_as_)
zero_ = _as_function(writes.zero_)
