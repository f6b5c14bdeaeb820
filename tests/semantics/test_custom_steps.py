"""Backward passes written in Python: run again, run in part, freed, and failing."""

from targets_under_test import matches_pytorch

_SETUP = """
        from torch.utils.checkpoint import checkpoint

        class Cube(torch.autograd.Function):
            @staticmethod
            def forward(ctx, a, b):
                ctx.save_for_backward(a, b)
                return a**3 * b.sum().to(a.dtype), b * 2

            @staticmethod
            def backward(ctx, first, second):
                a, b = ctx.saved_tensors
                total = b.sum().to(a.dtype)
                return first * 3 * a**2 * total, second * 2 + (first * a**3).sum().to(b.dtype)

        x = torch.tensor([[1.0, 2.0], [0.5, -1.5]], requires_grad=True)
        w = torch.tensor([0.3, 0.4], dtype=torch.float64, requires_grad=True)
"""
_THRICE = """
        loss = (y * y).sum()
        loss.backward(retain_graph=True); first = x.grad.clone()
        alone = torch.autograd.grad(loss, x, retain_graph=True)
        torch.autograd.backward(loss, retain_graph=True); loss.backward()
        result = [first, alone, x.grad, w.grad]
"""
_STEPS = {
    "function": "y = Cube.apply(x, w)[0]",
    "function twice": "y = sum(Cube.apply(*Cube.apply(x, w)))",
    "inverse": "y = torch.linalg.inv(x)",
    "singular values": "y = torch.linalg.svd(x).S",
    "complex results": "y = torch.linalg.eig(x).eigenvalues.abs()",
    "module hook": """net = nn.Tanh()
        net.register_full_backward_hook(lambda _, inputs, __: (inputs[0] * 2,)); y = net(x)""",
    "forgetful checkpoint": "y = checkpoint(Cube.apply, x.sin(), w, use_reentrant=False)[0]",
}

_CASES = {
    **{f"{name}, retained": f"        {step}{_THRICE}" for name, step in _STEPS.items()},
    "reentrant checkpoint, twice": """
        y = checkpoint(torch.sin, x * 2, use_reentrant=True).sum()
        y.backward(retain_graph=True); y.backward()
        result = x.grad
    """,
    "second derivative": """
        (slope,) = torch.autograd.grad(Cube.apply(x, w)[0].square().sum(), x, create_graph=True)
        slope.sum().backward()
        result = [slope, x.grad, w.grad]
    """,
    "second derivative of a plain sum": """
        (slope,) = torch.autograd.grad(Cube.apply(x, w)[0].sum(), x, create_graph=True)
        result = torch.autograd.grad(slope.sum(), [x, w])
    """,
    "a hook on a result comes first": """
        y, z = Cube.apply(x, w); y.register_hook(lambda grad: grad * 5); z.retain_grad()
        (y.sum() + z.sum()).backward()
        result = [x.grad, w.grad, z.grad]
    """,
    "one result is overwritten": """
        y, z = Cube.apply(x, w.float()); loss = (z * z).sum(); y.mul_(2)
        (loss + y.sum()).backward()
        result = [y, x.grad, w.grad]
    """,
    "no elements": """
        y, z = Cube.apply(x[:0], w); (y.sum() + z.sum()).backward()
        result = [y, x.grad, w.grad]
    """,
    "an infinite gradient stays in its place": """
        Cube.apply(x, w.detach())[0].backward(torch.tensor([[1.0, float("inf")], [1.0, 1.0]]))
        result = x.grad
    """,
    "the error of a backward pass": """
        class Failing(torch.autograd.Function):
            forward = staticmethod(lambda ctx, a: a * 2)
            backward = staticmethod(lambda ctx, grad: {}["missing"])

        try:
            Failing.apply(x).sum().backward()
        except KeyError as error:
            result = [str(error), torch.is_grad_enabled()]
    """,
    "a freed graph": """
        y = Cube.apply(x, w)[0].sum(); y.backward()
        try:
            y.backward()
        except Exception:
            result = x.grad
    """,
    "what was saved is freed by the pass": """
        import gc, weakref

        class Keeping(torch.autograd.Function):
            @staticmethod
            def forward(ctx, a):
                saved = a * 3; ctx.save_for_backward(saved); watched.append(weakref.ref(saved))
                return a * 2

            backward = staticmethod(lambda ctx, grad: grad * ctx.saved_tensors[0])

        watched = []
        y = Keeping.apply(x).sum(); y.backward(); gc.collect()
        result = [x.grad, watched[0]() is None]
    """,
}
# Paddle 1.8 has no complex numbers, and always retains a graph.
test_custom_steps = matches_pytorch(
    {name: _SETUP + case for name, case in _CASES.items()},
    ["paddle", "mindspore"],
    rtol=1e-4,
    atol=1e-5,
)
