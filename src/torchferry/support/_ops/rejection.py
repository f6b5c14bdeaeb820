"""Samplers that take more than one draw: gamma, Poisson and binomial."""

from .. import _backend as B
from .._base.errors import refuse
from .._core import draws, dtypes
from .._core.arguments import broadcast, broadcast_shape
from .._core.draws import Stream
from .._core.operations import operation
from .._core.promotion import cast
from .conversion import finfo
from .gamma import _incomplete_gamma, _lgamma
from .pointwise import _as_step, clamp
from .shorthand import (
    INF,
    choose,
    filled_like,
    holds_anywhere,
    require_inexact,
    with_derivatives,
)

_WIDE = dtypes.float64


def _parameter(api: str, x: B.Tensor, is_valid: B.Tensor) -> B.Tensor:
    require_inexact(api, x)
    if B.is_traced(x):
        refuse(f"torch.{api}", "it draws until it succeeds, so it cannot be traced.")
    if holds_anywhere(~is_valid):
        raise RuntimeError(f"{api}: a parameter is out of range")
    return cast(B.detach(x), _WIDE)


def _unit(like: B.Tensor, generator: Stream) -> B.Tensor:
    """In (0, 1]."""
    return 1 - draws.uniform(B.shape(like), _WIDE, generator, device=like)


def _gamma(shape: B.Tensor, generator: Stream) -> B.Tensor:
    """Marsaglia and Tsang's method. A shape below 1 is drawn one higher, and scaled down."""
    d = B.where(shape < 1, shape + 1, shape) - 1 / 3
    result = filled_like(d, -1)
    while holds_anywhere(result < 0):
        noise = draws.normal(B.shape(d), _WIDE, generator, device=d)
        cube = (noise / B.sqrt(d * 9) + 1) ** 3
        accepted = B.log(_unit(d, generator)) < noise * noise / 2 + d * (1 - cube + B.log(cube))
        result = B.where((result < 0) & accepted, d * cube, result)
    return B.where(shape < 1, result * _unit(d, generator) ** (1 / shape), result)


def _gamma_slope(x: B.Tensor, shape: B.Tensor) -> B.Tensor:
    """How a sample moves with the shape while its quantile stays: -dF/da over the density."""
    x, a = cast(x, _WIDE), cast(shape, _WIDE)
    step = B.where(a < 1, a, B.sqrt(a)) * 1e-6
    lower, upper = [
        _incomplete_gamma(tail, a + step, x) - _incomplete_gamma(tail, a - step, x)
        for tail in (False, True)
    ]
    density = B.exp((a - 1) * B.log(x) - x - _lgamma(a))
    return cast(B.where(x > a, upper, -lower) / (step * 2 * density), B.dtype(shape))


def _standard_gamma(input: B.Tensor, generator: Stream = None) -> B.Tensor:
    wide = _gamma(_parameter("_standard_gamma", input, (input > 0) & (input < INF)), generator)
    sample = clamp(cast(wide, B.dtype(input)), finfo(B.dtype(input)).tiny)
    return with_derivatives(lambda _: sample, [_gamma_slope], input)


def _binomial(count: B.Tensor, chance: B.Tensor, generator: Stream) -> B.Tensor:
    """Each round draws the median of the trials' uniform numbers, which settles half of them."""
    total = filled_like(count, 0)
    while holds_anywhere(count > 0):
        rank = B.floor(count / 2) + 1
        below, above = _gamma(rank, generator), _gamma(clamp(count + 1 - rank, 1), generator)
        middle = below / (below + above)
        succeeds = (middle < chance) & (count > 0)
        total = total + choose(succeeds, rank, 0)
        count = B.where(succeeds, count - rank, rank - 1)
        chance = B.where(succeeds, (chance - middle) / (1 - middle), chance / middle)
    return total


@operation
def binomial(count: B.Tensor, prob: B.Tensor, generator: Stream = None) -> B.Tensor:
    shape = broadcast_shape(B.shape(count), B.shape(prob))
    trials = B.floor(_parameter("binomial", count, count < INF))
    chance = _parameter("binomial", prob, prob == prob)
    total = _binomial(broadcast(trials, shape), broadcast(chance, shape), generator)
    return cast(total, B.dtype(count))


@operation
def poisson(input: B.Tensor, generator: Stream = None) -> B.Tensor:
    """Counts arrivals in a span of time, jumping ahead by most of the expected number."""
    span = _parameter("poisson", input, (input >= 0) & (input < INF))
    total = filled_like(span, 0)
    while holds_anywhere(span > 0):
        arrivals = clamp(B.floor(span * 0.875), 1)
        wait = _gamma(arrivals, generator)
        earlier = choose((wait >= span) & (span > 0), arrivals - 1, 0)
        total = total + B.where(wait < span, arrivals, _binomial(earlier, span / wait, generator))
        span = span - wait
    return _as_step(cast(total, B.dtype(input)), input)
