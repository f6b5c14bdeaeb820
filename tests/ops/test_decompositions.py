"""Functions that Paddle has a kernel for, with and without it: other targets run the fallback."""

import pytest
from porting import PRELUDE, assert_same, run_both

import torchferry

SETUP = PRELUDE + (
    "stream = np.random.RandomState(0)\n"
    "def normal(*shape):\n"
    "    return torch.tensor(stream.standard_normal(shape))\n"
    "def derivatives(function, value, count=1):\n"
    "    leaf = value.clone().requires_grad_()\n"
    "    found = [function(leaf)]\n"
    "    for left in reversed(range(count)):\n"
    "        loss = (found[-1] * normal(*found[-1].shape)).sum()\n"
    "        found += torch.autograd.grad(loss, leaf, create_graph=left > 0)\n"
    "    return found\n"
    "sizes = torch.logspace(-9, 2.4, 58, dtype=torch.float64)\n"
    "line = torch.cat([sizes, -sizes * 1.01])\n"
    "unit = torch.cat([sizes, -sizes]) / sizes[-1] * 0.9999\n"
    "edges = torch.tensor([0., 1., -1., 0.5, 2.5, -2., np.inf, -np.inf, np.nan]).double()\n"
    "tall, wide, square = normal(2, 6, 4), normal(3, 5), normal(2, 10, 10)\n"
    "definite = square @ square.transpose(1, 2) + torch.eye(10)\n"
)
DOMAINS = {
    "line": "sigmoid round expm1 tan sinh cosh asinh lgamma digamma erfc i0 special.i1e "
    "special.log_ndtr",
    "sizes": "rsqrt log1p log2 log10 special.erfcx",
    "unit": "asin acos atanh erfinv",
    "sizes + 1": "acosh",
    "unit.abs()": "special.ndtri logit",
}
EXPRESSIONS = {
    name: f"derivatives(torch.{name}, {domain}), torch.{name}(edges)"
    for domain, names in DOMAINS.items()
    for name in names.split()
}
FUNCTIONS = {
    "maximum": ("torch.maximum(t.round() + t - t.detach(), tall[0].round())", "tall"),
    "minimum": ("torch.minimum(t, t.flip(0))", "wide"),
    "clamp": ("t.float().clamp(-0.5, 0.5).double()", "tall"),
    "mean": ("torch.mean(t, (0, 2))", "tall"),
    "prod": ("t.prod(1) + t.detach().prod()", "tall"),
    "softmax": ("t.softmax(1)", "tall"),
    "log_softmax": ("t.log_softmax(-1)", "tall"),
    "topk": ("t.topk(3, 1).values + t.topk(3, 1, largest=False).indices", "tall"),
    "gather": ("t.float().gather(1, t.argsort(1)[:1, :, :2]).double()", "tall"),
    "triangles": ("t.tril(1) + (t > 0).triu(-1) * t.detach().any(1, keepdim=True)", "tall"),
    "inverse": ("t.inverse()", "square"),
    "slogdet": ("torch.stack(tuple(t.slogdet()))", "square"),
    "lu": ("torch.linalg.lu_factor(t).LU", "square"),
    "cholesky": ("torch.linalg.cholesky(t)", "definite"),
    "triangular": ("torch.linalg.solve_triangular(t, square, upper=False)", "definite"),
    "qr": ("torch.cat(tuple(torch.linalg.qr(t)), 1)", "tall"),
    "tall svd": ("torch.linalg.svd(t, False).U.abs()", "tall"),
    "wide svd": ("torch.svd(t).V.abs() * torch.svd(t).S", "wide"),
    "eigh": ("torch.linalg.eigh(t)[1].abs() * torch.linalg.eigvalsh(t)[:, None]", "definite"),
    "rank-deficient pinv": ("torch.linalg.pinv(t @ t.transpose(1, 2), rtol=1e-9)", "tall"),
    "fourier": ("torch.fft.irfft2(torch.fft.rfft2(t, (5, 7)) ** 2, norm='ortho')", "tall"),
}
EXPRESSIONS.update(
    {name: f"derivatives(lambda t: {code}, {x})" for name, (code, x) in FUNCTIONS.items()},
    nextafter="torch.nextafter(edges[:, None], edges).isinf(),"
    " (torch.nextafter(edges[1:6, None], edges) - edges[1:6, None]) * 1e16",
    second_derivatives="[derivatives(f, wide, 2) for f in "
    "(torch.erfc, torch.i0, torch.digamma, torch.linalg.svdvals, torch.linalg.pinv,"
    " lambda t: t[:, :3].inverse())]",
)


def convert_without_kernels(source, *, convert=torchferry.convert, **options):
    convert(source, **options)
    (kernels,) = options["output"].glob("*/_targets/paddle/kernels/__init__.py")
    # Complex tensors cannot be built from the primitives.
    kernels.write_text("from .pointwise import complex_to_pairs, pairs_to_complex\n")


@pytest.fixture(scope="module", params=["kernels", "decompositions"])
def outcomes(request):
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "decompositions":
            patch.setattr(torchferry, "convert", convert_without_kernels)
        cases = {name: f"result = {code}" for name, code in EXPRESSIONS.items()}
        return run_both(cases, prelude=SETUP)


@pytest.mark.parametrize("name", EXPRESSIONS)
def test_values_and_gradients_match(outcomes, name):
    assert_same(*outcomes[name], rtol=1e-7, atol=1e-11)
