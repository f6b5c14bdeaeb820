"""`check` reports what the runtime is certain to refuse, and a refusal harms nothing else."""

import pytest
from porting import PRELUDE, run_both

from torchferry.conversion import convert_source

REFUSED = [
    "w = torch.ones(1, requires_grad=True); torch.optim.SGD([w], differentiable=True).step()",
    "torch.gather(torch.ones(1), 0, torch.tensor([0]), sparse_grad=True)",
    "torch.sparse_coo_tensor([[0]], [1.0], requires_grad=True)",
    "torch.zeros(2, layout=torch.sparse_coo)",
    "torch.linalg.lu_factor(torch.eye(2), pivot=False)",
    "torch.linalg.svd(torch.eye(2), driver='gesvda')",
    "import io; torch.save({}, io.BytesIO(), pickle_protocol=1)",
    "nn.CrossMapLRN2d(2)(torch.ones(1, 2, 2, 2))",
    "torch.func.jacfwd(torch.sin, randomness='different')(torch.ones(1))",
    "nn.ReLU().share_memory()",
]
ACCEPTED = [
    "torch.gather(torch.ones(1), 0, torch.tensor([0]), sparse_grad=False)",
    "torch.zeros(2, layout=torch.strided)",
    "nn.CrossMapLRN2d(3)(torch.ones(1, 2, 2, 2))",
]
HANDLERS = {
    "a dotted name": ("", "torch.jit.frontend.Unheard"),
    "in a tuple": ("", "(OSError, torch.jit.frontend.Unheard)"),
    "an imported name": ("from torch.package import Unheard as E", "E"),
    "a library's": ("import apex", "apex.Overflow"),
    "through a variable": ("ERRORS = (torch.package.PackagingError,)", "ERRORS"),
}
TRY = """{}
try:
    raise KeyboardInterrupt
except {}:
    result = 0
except KeyboardInterrupt:
    result = 1
"""


@pytest.fixture(scope="module")
def ported():
    cases = {code: f"{code}\nresult = 1" for code in REFUSED + ACCEPTED}
    cases |= {name: TRY.format(*parts) for name, parts in HANDLERS.items()}
    return {name: sides[1] for name, sides in run_both(cases).items()}


def errors(code):
    return [
        each for each in convert_source(PRELUDE + code, "paddle")[1] if each.severity == "error"
    ]


@pytest.mark.parametrize("code", REFUSED)
def test_what_is_reported_is_refused(ported, code):
    assert errors(code)
    assert ported[code]["raised"] == "UnsupportedError"


@pytest.mark.parametrize("code", ACCEPTED)
def test_what_runs_is_not_reported(ported, code):
    assert (errors(code), ported[code]) == ([], 1)


@pytest.mark.parametrize("name", HANDLERS)
def test_an_unsupported_name_in_an_except_clause_lets_exceptions_pass(ported, name):
    assert ported[name] == 1


@pytest.mark.parametrize(
    ("code", "step"),
    [
        ("torch.distributions.LKJCholesky(2)", "paddle.distribution.LKJCholesky"),
        ("torch._sigmoid(x)", "torch.sigmoid, which converts"),
        ("torch.q_scale(x)", "Write it with operations that convert"),
    ],
)
def test_a_finding_has_a_next_step(code, step):
    assert step in errors(code)[0].message
