"""Gradients of tensors inside a graph: asked for, retained, and changed by hooks."""

import pytest
from porting import run_both
from targets_under_test import matches_pytorch

_SETUP = """
        x = torch.tensor([0.5, -1.0, 2.0, 1.5], requires_grad=True)
        def asked(loss, *wanted):
            return [torch.autograd.grad(loss, xs, None, True, allow_unused=True) for xs in wanted]
"""
_CASES = {
    "one behind another, with a path around it": """
        a = x.sin(); b = a * x; loss, idle = (b * a + x).sum(), x * 5
        result = asked(loss, [a, x], [b, a, x], [b, a], [loss, x], [idle, x], [idle, a, b])
    """,
    "one behind another, twice": """
        a = x.sin(); b = a.view(2, 2).t()
        slopes = torch.autograd.grad(b.pow(3).sum(), [a, b, x], create_graph=True)
        result = [slopes, [asked(slope.square().sum(), [x, a]) for slope in slopes]]
    """,
    "parts of one split": """
        a, b = (x * 2).split(2)
        result = [asked((a * b).sum(), [a], [b], [a, b], [b, a, x]), asked(a.sum(), [b, x])]
    """,
    "outputs of a recurrent layer": """
        layer = nn.LSTM(2, 3)
        for parameter in layer.parameters():
            parameter.data = torch.arange(float(parameter.numel())).sin().view_as(parameter)
        y, (h, c) = layer(x.view(2, 1, 2)); loss = y.square().sum() + h.sum() + c.sin().sum()
        result = asked(loss, [y], [h], [c], [y, h, c], [c, h, y, x])
    """,
    "fast weights": """
        w = [x[:2], x[2:]]
        for _ in range(3):
            slopes = torch.autograd.grad((w[0] * w[1]).tanh().sum(), w, create_graph=True)
            w = [weight - 0.1 * slope for weight, slope in zip(w, slopes)]
        (w[0] @ w[1]).backward()
        result = x.grad
    """,
    "stored once, however often it is named": """
        a, b = x.sin(), x.cos(); b.retain_grad(); (a * b).sum().backward(inputs=[a, b, x, x])
        result = [a.grad, b.grad, x.grad]
    """,
    "retained on the way to another": """
        a = x.sin(); before = a.retains_grad; a.retain_grad(); asked(a.pow(3).sum(), x)
        result = [a.grad, x.grad, before, a.retains_grad]
    """,
    "retention follows an in-place operation, and a hook stays": """
        a, seen = x * 2, []; a.retain_grad(); a.register_hook(seen.append); a.relu_()
        (a + 1).square().sum().backward()
        result = [a.grad, seen, x.grad]
    """,
    "what is retained has been through later hooks too": """
        a = x * 2; a.retain_grad(); a.register_hook(lambda grad: grad * 3); a.retain_grad()
        loss = a.square().sum(); loss.backward(retain_graph=True); first = a.grad; loss.backward()
        result = [first, a.grad, x.grad]
    """,
    "a hook removed after an in-place operation": """
        a = x * 2; first = a.register_hook(lambda grad: grad * 3); a.add_(1)
        a.register_hook(lambda grad: grad * 5); first.remove(); a.sum().backward()
        result = x.grad
    """,
    "a leaf's hooks": """
        first = x.register_hook(lambda grad: grad * 3); x.register_hook(lambda grad: grad + 1)
        result = asked(x.sin().sum(), x); first.remove(); result += asked(x.sin().sum(), x)
        x.sin().sum().backward(inputs=[x]); x.cos().sum().backward(); result.append(x.grad)
    """,
    "what a hook keeps, or gives, is not added into": """
        seen, given = [], torch.ones(4)
        x.register_hook(seen.append); x.register_hook(lambda grad: given)
        x.sin().sum().backward(); x.cos().sum().backward(); total = x.grad.clone(); x.grad.zero_()
        result = [seen, given, total]
    """,
    "a hook writes in place, and records nothing": """
        def mask(grad):
            grad[0] = 0; modes.append([torch.is_grad_enabled(), grad.requires_grad])
        a, modes = x * 2, []; a.register_hook(mask); x.register_hook(lambda grad: grad.mul_(x))
        a.square().sum().backward()
        result = [x.grad, modes]
    """,
    "a hook under a second derivative": """
        a = x.sin(); a.register_hook(lambda grad: grad * 2); x.register_hook(lambda grad: grad * 3)
        (slope,) = torch.autograd.grad(a.pow(3).sum(), x, create_graph=True)
        slope.square().sum().backward()
        result = [slope, x.grad]
    """,
    "the error of a hook": """
        a = x * 2; a.register_hook(lambda grad: 1 / 0)
        try:
            a.sum().backward()
        except ZeroDivisionError:
            result = torch.is_grad_enabled()
    """,
    "gradients that are views of one buffer": """
        flat = torch.zeros(6); x.grad = flat[1:5]; square = x.detach().view(2, 2).requires_grad_()
        other = torch.zeros(5); square.grad = other[1:].view(2, 2)
        (x.sin().sum() + square.exp().sum()).backward(); x.cos().sum().backward(inputs=[x])
        result = [flat, other]
    """,
    "one root twice, and a pass under no_grad": """
        loss = x.sin().sum()
        with torch.no_grad():
            result = asked(loss, x); torch.autograd.backward([loss, loss]); result.append(x.grad)
    """,
    "frozen for one of two uses": """
        first = x.sin().sum(); x.requires_grad_(False); second = (x * x).sum(); x.requires_grad_()
        (first + second).backward()
        result = x.grad
    """,
    "neither hooks nor retention keep a tensor alive": """
        import gc, weakref
        x.register_hook(lambda grad: grad); a = x * 2; a.retain_grad()
        watched = weakref.ref(x), weakref.ref(a); del x, a; gc.collect()
        result = [each() is None for each in watched]
    """,
}
test_requests = matches_pytorch(
    {name: _SETUP + case for name, case in _CASES.items()}, rtol=1e-4, atol=1e-5
)


@pytest.mark.parametrize("target", ["paddle", "mindspore"])
def test_a_missing_gradient_warns_where_it_becomes_zeros(target):
    code = """
        import warnings
        from torch.utils.checkpoint import checkpoint

        class Scale(torch.autograd.Function):
            forward = staticmethod(lambda ctx, a, b: a * b)
            backward = staticmethod(lambda ctx, grad: (grad, None))

        x, w = (torch.ones(2, requires_grad=True) for _ in range(2))
        steps = [Scale.apply(x, w), Scale.apply(x, w.detach())]
        result = []
        for y in [*steps, checkpoint(torch.sin, x, use_reentrant=True)]:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                y.sum().backward()
            result.append(any("Detach that argument" in str(each.message) for each in caught))
    """
    assert run_both({"": code}, target)[""][1] == [True, False, False]
