"""`torch.distributions` and the samplers behind it."""

import numpy as np
import pytest
from porting import PRELUDE, assert_same, run_both
from scipy import stats

SETUP = PRELUDE + (
    "import torch.distributions as D\n"
    "from torch.distributions import TransformedDistribution as Transformed\n"
    "from torch.distributions.normal import Normal\n"
    "a = torch.tensor([[0.3, 1.2, 2.5], [4.0, 0.7, 1.6]]).double().requires_grad_()\n"
    "b = torch.tensor([1.5, 0.4, 3.0], dtype=torch.float64, requires_grad=True)\n"
    "real = torch.linspace(-2, 3, 24, dtype=torch.float64).view(4, 2, 3)\n"
    "unit, shares = real.sigmoid(), real.softmax(-1)\n"
    "counts = (real.abs() * 2).floor()\n"
    "one_hot = (shares == shares.amax(-1, True)).double()\n"
    "def matrix(t):\n"
    "    return t[..., None] * t[..., None, :] + torch.eye(3)\n"
    "def gradients(values):\n"
    "    total = sum(v.nan_to_num(0, 0, 0).sum() for v in values)\n"
    "    return torch.autograd.grad(total + (a.sum() + b.sum()) * 0, (a, b))\n"
)
# How to build one from the tensors a and b, values in its support, and what it has beyond log_prob.
MOMENTS, FULL = "mean variance stddev entropy mode", "mean variance stddev entropy mode cdf icdf"
FAMILIES = {
    "Normal(a, b)": ("real", FULL + " kl"),
    "D.Laplace(a, b)": ("real", FULL + " kl"),
    "D.Cauchy(a, b)": ("real", "entropy mode cdf icdf kl"),
    "D.Gumbel(a / 4, b + 1)": ("real", FULL),
    "D.Uniform(-a, b + 1)": ("unit", "mean variance entropy cdf icdf kl"),
    "D.Exponential(a)": ("unit", FULL + " kl"),
    "D.LogNormal(a / 4, b / 4)": ("unit", FULL + " kl"),
    "D.Gamma(a, b)": ("unit", MOMENTS + " kl"),
    "D.Chi2(a)": ("unit", MOMENTS + " kl"),
    "D.StudentT(a + 2, b, b)": ("real", MOMENTS),
    "D.Beta(a, b)": ("unit", MOMENTS + " kl"),
    "D.Dirichlet(a * b)": ("shares", MOMENTS + " kl"),
    "D.Bernoulli(logits=a - b)": ("counts % 2", MOMENTS + " kl enumerate_support"),
    "D.Bernoulli(a / 5)": ("counts % 2", MOMENTS + " kl"),
    "D.Geometric(a / 5)": ("counts", MOMENTS + " kl"),
    "D.Binomial(40, a / 5)": ("counts", MOMENTS + " enumerate_support"),
    "D.Poisson(a ** 4)": ("counts", "mean variance mode kl"),
    "D.Categorical(a)": ("counts[..., 0].long() % 3", "entropy mode kl enumerate_support"),
    "D.Categorical(logits=a)": ("counts[..., 0].long() % 3", "entropy mode kl"),
    "D.OneHotCategorical(logits=a)": ("one_hot", MOMENTS + " kl enumerate_support"),
    "D.OneHotCategoricalStraightThrough(a)": ("one_hot", "mean"),
    "D.Multinomial(20, a)": ("counts", "mean variance"),
    "D.RelaxedBernoulli(b[0], logits=a)": ("unit", "probs"),
    "D.RelaxedOneHotCategorical(b[0], a)": ("shares", "logits"),
    "D.MultivariateNormal(a, matrix(b))": ("real", MOMENTS + " kl precision_matrix scale_tril"),
    "D.MultivariateNormal(b, precision_matrix=matrix(a))": ("real", "covariance_matrix kl"),
    "D.MultivariateNormal(a, scale_tril=matrix(b).tril())": ("real", MOMENTS + " kl"),
    "D.Independent(Normal(a, b), 1)": ("real", MOMENTS + " kl"),
    "D.MixtureSameFamily(D.Categorical(a), Normal(a, b))": ("real[..., 0]", "mean variance cdf"),
    "D.MixtureSameFamily(D.Categorical(a[:, 0]), D.Independent(Normal(a, b), 1))": (
        "real",
        "mean variance",
    ),
    "Transformed(Normal(a / 4, 0.5), [D.TanhTransform(), D.AffineTransform(0, b + 1)])": (
        "unit",
        "cdf icdf",
    ),
    "Transformed(Normal(b, b), [D.SoftplusTransform(), D.AffineTransform(a, -2., 1)])": (
        "-unit",
        "",
    ),
}
CALLS = {
    "entropy": "d.entropy()",
    "cdf": "d.cdf(value)",
    "icdf": "d.icdf(value.sigmoid())",
    "kl": "D.kl_divergence(d, build(a.flip(1) * 1.1, b + 2))",
    "enumerate_support": "d.enumerate_support() * 1.0",
}
FACTS = """
    def build(a, b):
        return {family}
    d, value = build(a, b), {value}
    values = [d.log_prob(value), {facts}]
    wide = d.expand((5, *d.batch_shape))
    shapes = [d.batch_shape, d.event_shape, wide.log_prob(wide.sample((7,))).shape]
    flags = d.has_rsample, d.sample().requires_grad
    result = values, gradients([v * 1.0 for v in values]), shapes, flags
"""
SAMPLES = """
    d = {family}
    torch.manual_seed(1)
    draws = d.rsample((4000,)) if d.has_rsample else d.sample((4000,))
    torch.manual_seed(1)
    again = d.rsample((4000,)) if d.has_rsample else d.sample((4000,))
    result = draws, again
"""
# The gradient of a sample's mean is that of the distribution's mean.
REPARAMETERISED = ["Normal(a, b)", "D.Gamma(a, b)", "D.Beta(a, b)", "D.Dirichlet(a * b)"]
PATHWISE = """
    torch.manual_seed(1)
    d = {family}
    result = gradients([d.rsample((4000,)).mean(0) * real[0]]), gradients([{family}.mean * real[0]])
"""
OTHERS = {
    "divergence to a normal": "result = [D.kl_divergence(p, Normal(a, b)) for p in "
    "(D.Uniform(-a, b), D.Laplace(b, a), D.Exponential(a), D.Gamma(b, a), D.Beta(b, a))]",
    "impossible outcomes": "p, q = D.Categorical(torch.tensor([[0., 1], [1, 1]])), "
    "D.Categorical(logits=torch.tensor([-np.inf, 0]))\n"
    "result = D.kl_divergence(p, q), p.entropy(), q.entropy(), q.sample((3,))",
    "numbers as parameters": "result = Normal(0, 1).log_prob(torch.ones(2)), D.Beta(2, 3).mean",
    "a squashed normal": """
        class Squash(D.Transform):
            domain, codomain = D.constraints.real, D.constraints.interval(-1.0, 1.0)
            def _call(self, x):
                return x.tanh()
            def _inverse(self, y):
                raise AssertionError("the cache has it")
            def log_abs_det_jacobian(self, x, y):
                return torch.log1p(-y * y)
        squash = Squash(cache_size=1)
        result = D.TransformedDistribution(Normal(a, b), [squash]).log_prob(squash(real))
    """,
    "a generator of its own": """
        def draw(g):
            return [torch.randn(3, generator=g), torch.poisson(a * 50, generator=g)]
        first = draw(torch.Generator().manual_seed(4))
        torch.rand(5)
        result = list(map(torch.equal, first, draw(torch.Generator().manual_seed(4))))
    """,
}
INVALID = [
    "Normal(a, -b)",
    "Normal(a * np.nan, b)",
    "D.Uniform(b, b)",
    "D.Categorical(a, a)",
    "D.Bernoulli(a / 5).log_prob(real)",
    "D.MultivariateNormal(a, -matrix(b))",
]


@pytest.fixture(scope="module")
def outcomes():
    cases = {**OTHERS, **{code: f"result = {code}" for code in INVALID}}
    for family, (value, facts) in FAMILIES.items():
        listed = ", ".join(CALLS.get(fact, f"d.{fact}") for fact in facts.split())
        cases["facts", family] = FACTS.format(family=family, value=value, facts=listed)
        cases["samples", family] = SAMPLES.format(family=family)
    cases.update({("pathwise", f): PATHWISE.format(family=f) for f in REPARAMETERISED})
    return run_both(cases, prelude=SETUP)


@pytest.mark.parametrize("family", FAMILIES)
def test_closed_forms_and_their_gradients(outcomes, family):
    assert_same(*outcomes["facts", family], rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("family", FAMILIES)
def test_samples_follow_pytorchs_and_repeat_under_a_seed(outcomes, family):
    (expected, _), (actual, again) = outcomes["samples", family]
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_array_equal(actual, again)
    # The total of each draw shows how its elements vary together.
    columns = [
        np.column_stack([x.reshape(4000, -1), x.reshape(4000, -1).sum(1)])
        for x in (expected, actual)
    ]
    assert stats.ks_2samp(*np.round(columns, 9), method="asymp").pvalue.min() > 1e-5


@pytest.mark.parametrize("family", REPARAMETERISED)
def test_rsample_carries_the_gradient(outcomes, family):
    estimated, exact = outcomes["pathwise", family][1]
    # The estimate's standard error is at most 0.05.
    assert_same(exact, estimated, rtol=0.1, atol=0.15)


@pytest.mark.parametrize("name", OTHERS)
def test_other_uses(outcomes, name):
    assert_same(*outcomes[name])


@pytest.mark.parametrize("code", INVALID)
def test_invalid_arguments_raise(outcomes, code):
    assert [side["raised"] for side in outcomes[code]] == ["ValueError"] * 2
