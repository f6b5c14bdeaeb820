"""Gradients of some tensors and not of others, and through empty ones."""

import pytest
from porting import run_both
from targets_under_test import matches_pytorch

_SETUP = """
        import itertools
        def made(*shape, phase=0):
            return (torch.arange(float(np.prod(shape))) * 1.3 + phase).sin().view(shape)
        def settled(layer):
            for phase, parameter in enumerate(layer.parameters()):
                parameter.data = made(*parameter.shape, phase=phase).to(parameter.dtype) / 2
            return layer
        def loss_of(y):
            return (y.pow(3) * made(*y.shape)).sum()
"""
_EACH_ALONE = """
        result = []
        for chosen in leaves:
            for frozen in (False, True):
                for leaf in leaves:
                    leaf.requires_grad_(leaf is chosen or not frozen)
                result += torch.autograd.grad(loss_of(run()), [chosen])
"""
_TWICE = """
        result = []
        for first, second in itertools.product(leaves, repeat=2):
            for leaf in leaves:
                leaf.requires_grad_()
            (slope,) = torch.autograd.grad(loss_of(run()), [first], create_graph=True)
            (curve,) = torch.autograd.grad(slope.pow(2).sum(), [second])
            result.append(curve / curve.abs().max())
"""


def _layer(layer, shape, call="layer(x)"):
    return f"""
        layer, x = settled({layer}), made{shape}.to(next({layer}.parameters()).dtype)
        leaves, run = [x, *layer.parameters()], lambda: {call}
    """.rstrip(" ")


def _pair(call, left, right):
    return f"""
        a, b = made{left}, made(*{right}, phase=1)
        leaves, run = [a, b], lambda: {call}
    """.rstrip(" ")


STEPS = {
    "batch norm": _layer("nn.BatchNorm2d(3)", (2, 3, 2, 2)),
    "batch norm in evaluation": _layer("nn.BatchNorm1d(3).eval()", (4, 3)),
    "group norm": _layer("nn.GroupNorm(2, 4)", (2, 4, 3)),
    "layer norm": _layer("nn.LayerNorm(5).double()", (2, 5)),
    "convolution": _layer("nn.Conv2d(2, 3, 2)", (2, 2, 3, 3)),
    "LSTM": _layer("nn.LSTM(3, 2)", (4, 2, 3), "layer(x)[0]"),
    "last state of a GRU": _layer("nn.GRU(3, 2)", (4, 2, 3), "layer(x)[1]"),
    "grid_sample": _pair("F.grid_sample(a, b, align_corners=True)", (1, 2, 3, 4), (1, 2, 3, 2)),
    "broadcast product": _pair("a @ b", (1, 3, 4), (2, 4, 2)),
    "vector times batch": _pair("a.matmul(b)", (4,), (2, 4, 2)),
    "strided slice and 3-D pooling": _pair("F.avg_pool3d(a[:, ::2] * b, 2)", (1, 4, 2, 4), (4,)),
    "soft labels": _pair(
        "F.binary_cross_entropy(a.sigmoid(), b.sigmoid(), reduction='none')", (3,), (3,)
    ),
    "solving": _pair("torch.linalg.solve(a + 4 * torch.eye(3), b)", (3, 3), (3, 2)),
}
_EMPTY = {"empty product": _pair("a.mm(b)", (3, 0), (0, 2))}

test_each_gradient_alone = matches_pytorch(
    {name: _SETUP + step + _EACH_ALONE for name, step in {**STEPS, **_EMPTY}.items()},
    rtol=1e-4,
    atol=1e-5,
)
_MATERIALISED = """
    x, unused = torch.ones(2, requires_grad=True), torch.ones(3, requires_grad=True)
    found = torch.autograd.grad(x @ x, [x, unused], create_graph=True, materialize_grads=True)
    result = [[each, each.requires_grad] for each in found]
"""
test_each_second_derivative_alone = matches_pytorch(
    {name: _SETUP + step + _TWICE for name, step in STEPS.items()} | {"unused": _MATERIALISED},
    rtol=1e-3,
    atol=1e-4,
)

# With a gradient of None in place of zeros, the optimizer would neither decay nor count the step.
_IDLE_BRANCH = """
        layer = settled({layer}); optimizer = torch.optim.AdamW(layer.parameters(), 0.1)
        x = made(3, 2, 2, 2).requires_grad_(); none = torch.zeros(3, dtype=torch.bool)
        out, idle = x * 2, layer(x[none])
        {use}
        out.sum().backward(); optimizer.step()
        result = [out, [[p, p.grad] for p in layer.parameters()]]
"""
test_a_branch_with_no_rows_is_still_trained = matches_pytorch(
    {
        use: _SETUP + _IDLE_BRANCH.format(layer=layer, use=use)
        for layer, use in (
            ("nn.Linear(2, 2)", "out = torch.cat([out, idle])"),
            ("nn.Linear(2, 2)", "out[none] = idle"),
            ("nn.Linear(2, 2)", "out.index_add_(0, none.nonzero()[:, 0], idle)"),
            ("nn.ConvTranspose2d(2, 2, 2, 2)", "out = out + idle.sum()"),
        )
    }
)


@pytest.fixture(scope="module")
def on_paddle():
    # In this order, since a file that names `create_graph` switches the whole process.
    return run_both(
        {
            "unannounced": """
                import warnings
                x = torch.ones(2, requires_grad=True)
                with warnings.catch_warnings(record=True) as caught:
                    warnings.simplefilter("always")
                    torch.autograd.grad(x.pow(3).sum(), x, None, True, True)
                result = [str(each.message) for each in caught]
            """,
            "complex": """
                x = torch.arange(1.0, 4.0, requires_grad=True)
                z = torch.complex(x, x * 2)
                result = torch.autograd.grad((z * z).imag.sum(), x, create_graph=True)
            """,
        }
    )


def test_paddle_warns_of_a_second_derivative_that_it_was_not_told_of(on_paddle):
    assert any("expect_second_derivatives" in text for text in on_paddle["unannounced"][1])


def test_paddle_refuses_a_graph_of_a_complex_gradient(on_paddle):
    assert on_paddle["complex"][1]["raised"] == "UnsupportedError"
