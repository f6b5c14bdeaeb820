"""`torch.func`, `vmap`, `autograd.functional`, `gradcheck`, and gradients stored with a graph."""

from porting import run_both
from targets_under_test import matches_pytorch

_SETUP = """
        from torch import func
        from torch.autograd import functional, gradcheck, gradgradcheck
        x, w = torch.tensor([0.5, -1.0, 2.0]), nn.Parameter(torch.tensor([0.3, 0.7, -0.2]))
        batch = torch.arange(12.0).sin().view(4, 3)
        def field(p): return torch.stack([p[0] * p[1].sin(), p.square().sum().sqrt()])
        def energy(p): return (p * p.flip(0)).tanh().sum()
        def network(shift=0):
            model = nn.Sequential(nn.Linear(3, 4), nn.GELU(), nn.Linear(4, 2))
            for p in model.parameters():
                p.data = torch.arange(p.numel()).add(shift).cos().view_as(p)
            return model
        def raises(call, kind=RuntimeError):
            try:
                call()
            except kind:
                return True
            return False
"""
_CASES = {
    "gradients of trees, with extras": """
        def loss(tree, scale, idle): return (tree["a"] * tree["b"][0]).sum() * scale, {"s": scale}
        args = {"a": x, "b": [x.cos()]}, torch.tensor(2.0), x
        result = [func.grad(loss, (0, -2, 2), True)(*args)]
        result.append(func.grad_and_value(loss, 1, True)(*args))
    """,
    "a result has a history only if something outside does": """
        def flags(): return [
            [t.requires_grad for t in func.grad_and_value(f)(at)]
            for f, at in ((energy, x), (energy, w), (lambda p: energy(p * w), x))
        ]
        result = flags()[:2], flags()[2][0], func.grad(energy)(x).numpy()
        with torch.no_grad():
            result = [result, func.grad(energy)(w).requires_grad, func.jacrev(field)(x)]
    """,
    "nested levels are not confused": """
        t = torch.tensor(1.5)
        third = func.grad(func.grad(func.grad(lambda a: a.sin() * a.erf())))
        result = [third(t), func.grad(lambda a: a * func.grad(lambda b: a * b * b)(a))(t)]
    """,
    "training through a transform": """
        model = network()
        curvature = torch.vmap(func.hessian(lambda p: model(p)[0]))(batch)
        curvature.square().sum().backward()
        result = [curvature, model[0].weight.grad, model[0].bias.grad]
    """,
    "products from both sides": """
        out, pull = func.vjp(lambda a, b: {"f": field(a * b), "c": torch.ones(1)}, x, x.cos())
        seed = {"f": torch.tensor([1.0, -2.0]), "c": torch.ones(1)}
        def f(a, b): return (field(a), b * 0 + 1, x), a
        pushed = func.jvp(f, (x, x), (x.cos(), x), has_aux=True)
        result = [out, pull(seed), pull(seed), pushed, func.jvp(func.grad(energy), (x,), (x,))]
    """,
    "a tangent is trained": """
        func.jvp(field, (x,), (w,))[1].square().sum().backward()
        func.jvp(lambda p: field(p * w), (x,), (x,))[1].sum().backward()
        result = w.grad
    """,
    "jacobians of several inputs and outputs": """
        def f(a, b): return field(a) * b, {"sum": a.sum()}
        result = [jac(f, (0, 1))(x, torch.tensor(2.0)) for jac in (func.jacrev, func.jacfwd)]
        result.append(func.hessian(lambda a, b: energy(a * b), (0, 1))(x, x.cos()))
    """,
    "gradients for each sample": """
        model = network(); weights = {k: v.detach() for k, v in model.named_parameters()}
        def loss(weights, p, y):
            return F.cross_entropy(func.functional_call(model, weights, p[None]), y[None])
        labels = torch.tensor([0, 1, 1, 0])
        result = func.vmap(func.grad(loss), (None, 0, 0))(weights, batch, labels)
    """,
    "an ensemble": """
        models = [network(shift) for shift in range(3)]; state = func.stack_module_state(models)
        out = func.vmap(lambda *state: func.functional_call(models[0], state, batch))(*state)
        out.square().sum().backward()
        result = [out, state[0]["0.weight"].grad]
    """,
    "axes of a batch": """
        def f(tree, b, scale=1): return tree["a"].outer(b) * scale, {"k": tree["k"] * b}
        given = {"a": batch, "k": 2}, batch.t()[:2]
        result = [
            torch.vmap(f, ({"a": 0, "k": None}, -1), (2, {"k": -1}))(*given, scale=3),
            torch.vmap(torch.vmap(torch.mul), chunk_size=3)(batch, batch),
            torch.vmap(lambda p: (p, x), out_dims=(0, None))(batch), torch.vmap(field)(batch[:0]),
            raises(lambda: torch.vmap(torch.mul)(batch, x), ValueError),
        ]
    """,
    "draws in a batch": """
        def draw(p): return torch.rand(())
        drawn = [torch.vmap(draw, randomness=r)(batch) for r in ("same", "different")]
        result = [len(set(each.tolist())) for each in drawn]
    """,
    "the older interface": """
        result = [
            functional.jvp(field, x, x.cos()), functional.vhp(energy, x, x),
            functional.hvp(energy, x, x),
            functional.jvp(lambda a, b: (a * b, a.detach()), (x, x), (x, x.cos())),
            torch.autograd.grad(field(w), w, torch.eye(2), is_grads_batched=True),
        ]
    """,
    "gradients stored with their graph": """
        plain = x.clone(); plain.requires_grad = True
        for _ in range(2):
            energy(w * plain).backward(create_graph=True)
        result = [w.grad, torch.autograd.grad([w.grad, plain.grad], [w, plain], [x, x])]
        energy(w).backward()
        result.append(w.grad)
    """,
    "right and wrong gradients are told apart": """
        def cube(factor, wrap=lambda f: f):
            class Cube(torch.autograd.Function):
                @staticmethod
                def forward(ctx, a):
                    ctx.save_for_backward(a)
                    return a**3
                backward = staticmethod(wrap(lambda ctx, g: g * factor * ctx.saved_tensors[0] ** 2))
            return Cube.apply
        a, layer = x.double().requires_grad_(), nn.Linear(3, 2).double()
        result = [
            gradcheck(cube(3), a), gradcheck(cube(2), a, raise_exception=False),
            raises(lambda: gradcheck(cube(2), a)), gradgradcheck(cube(3), (a,)),
            gradcheck(lambda _, n: (layer(a) * n, a.argmax()), (layer.weight, 2)), a,
            gradcheck(lambda a: a.detach() * a, a, raise_exception=False),
            raises(lambda: torch.autograd.grad(
                cube(3, torch.autograd.function.once_differentiable)(a) @ a, a, create_graph=True
            )[0].sum().backward()),
        ]
    """,
}
test_transforms = matches_pytorch(
    {name: _SETUP + case for name, case in _CASES.items()},
    ["paddle", "mindspore"],
    rtol=1e-4,
    atol=1e-5,
)


def test_forward_mode_refuses_a_backward_pass_without_history():
    code = """
        class Double(torch.autograd.Function):
            forward = staticmethod(lambda ctx, a: a * 2)
            backward = staticmethod(lambda ctx, grad: grad.detach() * 2)
        result = torch.func.jvp(Double.apply, (torch.ones(2),), (torch.ones(2),))
    """
    assert "Use vjp or jacrev" in run_both({"": code})[""][1]["message"]
