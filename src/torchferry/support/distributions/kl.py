"""Kullback-Leibler divergences that have a closed form."""

import itertools
from typing import Any, Callable, Dict, Tuple

from .. import _backend as B
from .._base.errors import refuse
from .._ops.exponentials import log1p
from .._ops.gamma import digamma, lgamma
from .._ops.pointwise import exp, log
from .._ops.reductions import sum as _sum
from .._ops.shorthand import INF, choose, insert_axis
from .bernoulli import Bernoulli
from .beta import Beta
from .categorical import Categorical
from .cauchy import Cauchy
from .dirichlet import Dirichlet
from .distribution import Distribution
from .exponential import Exponential
from .gamma import Gamma
from .geometric import Geometric
from .independent import Independent
from .laplace import Laplace
from .multivariate_normal import MultivariateNormal, _whitened_square
from .normal import Normal
from .one_hot_categorical import OneHotCategorical
from .poisson import Poisson
from .transformed_distribution import TransformedDistribution
from .uniform import Uniform
from .utils import _softplus, _sum_rightmost

_FORMULAS: Dict[Tuple[type, type], Callable[..., Any]] = {}


def register_kl(type_p: type, type_q: type) -> Callable[[Any], Any]:
    def register(formula: Any) -> Any:
        _FORMULAS[type_p, type_q] = formula
        return formula

    return register


def kl_divergence(p: Distribution, q: Distribution) -> B.Tensor:
    for pair in itertools.product(type(p).__mro__, type(q).__mro__):
        if pair in _FORMULAS:
            return _FORMULAS[pair](p, q)
    names = f"{type(p).__name__} and {type(q).__name__}"
    refuse("kl_divergence", f"there is no formula for {names}. Add one with register_kl.")


def _ratio_gap(ratio: B.Tensor) -> B.Tensor:
    return ratio - 1 - log(ratio)


def _weighted(p: B.Tensor, q: B.Tensor, log_ratio: B.Tensor) -> B.Tensor:
    """One outcome's share, given its two chances."""
    return choose(p == 0, 0, choose(q == 0, INF, p * choose(p == 0, 0, log_ratio)))


@register_kl(Normal, Normal)
def _normal(p: Any, q: Any) -> B.Tensor:
    return (_ratio_gap((p.scale / q.scale) ** 2) + ((p.loc - q.loc) / q.scale) ** 2) * 0.5


@register_kl(MultivariateNormal, MultivariateNormal)
def _multivariate_normal(p: Any, q: Any) -> B.Tensor:
    squares = _whitened_square(q._root, p._root) + _whitened_square(
        q._root, insert_axis(p.loc - q.loc, -1)
    )
    return squares * 0.5 + q._log_normaliser() - p.entropy()


@register_kl(Categorical, Categorical)
@register_kl(OneHotCategorical, OneHotCategorical)
def _categorical(p: Any, q: Any) -> B.Tensor:
    return _sum(_weighted(p.probs, q.probs, p.logits - q.logits), -1)


@register_kl(Bernoulli, Bernoulli)
def _bernoulli(p: Any, q: Any) -> B.Tensor:
    success = _weighted(p.probs, q.probs, _softplus(-q.logits) - _softplus(-p.logits))
    return success + _weighted(1 - p.probs, 1 - q.probs, _softplus(q.logits) - _softplus(p.logits))


@register_kl(Geometric, Geometric)
def _geometric(p: Any, q: Any) -> B.Tensor:
    return -p.entropy() - log1p(-q.probs) * p.mean - log(q.probs)


@register_kl(Poisson, Poisson)
def _poisson(p: Any, q: Any) -> B.Tensor:
    return p.rate * _ratio_gap(q.rate / p.rate)


@register_kl(Exponential, Exponential)
def _exponential(p: Any, q: Any) -> B.Tensor:
    return _ratio_gap(q.rate / p.rate)


@register_kl(Gamma, Gamma)
def _gamma(p: Any, q: Any) -> B.Tensor:
    a, b, ratio = p.concentration, q.concentration, q.rate / p.rate
    return (a - b) * digamma(a) + lgamma(b) - lgamma(a) - b * log(ratio) + a * (ratio - 1)


@register_kl(Dirichlet, Dirichlet)
def _dirichlet(p: Any, q: Any) -> B.Tensor:
    drift = _sum((p.concentration - q.concentration) * p._expected_log(), -1)
    return drift + q._log_normaliser() - p._log_normaliser()


@register_kl(Beta, Beta)
def _beta(p: Any, q: Any) -> B.Tensor:
    return _dirichlet(p._dirichlet, q._dirichlet)


@register_kl(Laplace, Laplace)
def _laplace(p: Any, q: Any) -> B.Tensor:
    gap = B.absolute(p.loc - q.loc)
    return (gap + p.scale * exp(-gap / p.scale)) / q.scale - log(p.scale / q.scale) - 1


@register_kl(Cauchy, Cauchy)
def _cauchy(p: Any, q: Any) -> B.Tensor:
    return log(((p.scale + q.scale) ** 2 + (p.loc - q.loc) ** 2) / (p.scale * q.scale * 4))


@register_kl(Uniform, Uniform)
def _uniform(p: Any, q: Any) -> B.Tensor:
    return choose((q.low > p.low) | (q.high < p.high), INF, q.entropy() - p.entropy())


@register_kl(Uniform, Normal)
@register_kl(Laplace, Normal)
@register_kl(Exponential, Normal)
@register_kl(Gamma, Normal)
@register_kl(Beta, Normal)
def _to_normal(p: Any, q: Any) -> B.Tensor:
    """A normal's log-density is quadratic, so two moments give its expectation."""
    return (p.variance + (p.mean - q.loc) ** 2) / (q.variance * 2) + q.entropy() - 0.5 - p.entropy()


@register_kl(Independent, Independent)
def _independent(p: Any, q: Any) -> B.Tensor:
    if p.reinterpreted_batch_ndims != q.reinterpreted_batch_ndims:
        raise NotImplementedError("the two distributions must reinterpret as many axes")
    return _sum_rightmost(kl_divergence(p.base_dist, q.base_dist), p.reinterpreted_batch_ndims)


@register_kl(TransformedDistribution, TransformedDistribution)
def _transformed(p: Any, q: Any) -> B.Tensor:
    if p.transforms != q.transforms or p.event_shape != q.event_shape:
        raise NotImplementedError("the two distributions must have the same transforms")
    return kl_divergence(p.base_dist, q.base_dist)
