"""Aliasing: what a write reaches, in values and in gradients."""

import random

from targets_under_test import matches_pytorch

CASES = {
    "augmented assignment reaches aliases": """
        a = torch.ones(3); b = a; b += 2; b -= 1; b *= 3; b /= 2; b **= 2
        held = {"x": [a]}; held["x"][0] += 1
        result = [a, b is a]
    """,
    "augmented assignment updates a parameter": """
        layer = nn.Linear(2, 2); before = layer.weight.detach().clone()
        with torch.no_grad():
            for p in layer.parameters():
                p -= 1
        layer.weight.data += 3
        result = [layer.weight - before, layer.weight.requires_grad]
    """,
    "views that a target copies": """
        a = torch.zeros(2, 6)
        a.split(4, 1)[1].fill_(1); a.chunk(3, 1)[0].fill_(2); a.unbind(0)[1][2] = 3
        wide = a[0].expand(3, 6); a.diagonal().add_(10); a.unfold(1, 2, 3)[1, 1].zero_()
        result = [a, wide]
    """,
    "copies stay apart": """
        a = torch.arange(6.0).view(2, 3)
        for copy in (a.t().contiguous(), a.t().reshape(-1), a[[0]], a[a > -1], a.clone(), a * 1,
                     torch.cat([a]), torch.stack([a]), a.repeat(1, 1), a.double(), a.flip(0)):
            copy.zero_()
        result = a
    """,
    "a write through a stored view has the right gradient": """
        x = torch.arange(6.0).view(2, 3).requires_grad_()
        y = x * 2; column = y[:, 1]; row = y[0]
        column *= 3
        (y * y).sum().backward(retain_graph=True); first = x.grad.clone(); row.sum().backward()
        result = [y, row, first, x.grad]
    """,
    "filling a plain tensor joins the graph": """
        x = torch.ones(2, 3, requires_grad=True)
        out = torch.zeros(4, 3); tail = out[2:]
        out[1:3] = x * 3; out[0, 1] = x[0, 0]; out[out > 2] *= 2; out[3].copy_(x[1])
        (tail.sum() + (out * out).sum()).backward()
        result = [out, x.grad, tail.requires_grad]
    """,
    "overwriting passes back zeros": """
        x = torch.ones(2, requires_grad=True); y = x * 2
        y.zero_(); y.sum().backward()
        result = x.grad
    """,
    "a leaf refuses a recorded write": """
        x = torch.ones(2, requires_grad=True); result = []
        for write in (lambda: x.add_(1), lambda: x[0].zero_()):
            try:
                write()
            except RuntimeError as error:
                result.append("leaf" in str(error))
    """,
    "swapping data keeps the old tensor": """
        p = nn.Parameter(torch.ones(2)); backup, shadow = p.data, torch.zeros(2)
        p.data = shadow; during = p * 1; shadow += 5; seen = p * 1; p.data = backup
        result = [during, seen, p, shadow]
    """,
    "data may change shape and dtype": """
        p = nn.Parameter(torch.ones(3)); (p * p).sum().backward(); p.grad = None
        p.data = torch.ones(2, 2, dtype=torch.float64); (p * p).sum().backward()
        result = [p, p.grad]
    """,
    "gradients are separate and writable": """
        p, q = nn.Parameter(torch.ones(2)), nn.Parameter(torch.ones(2))
        (p + q).sum().backward(); p.grad.mul_(3); q.grad.data = q.grad.data * 5; kept = p.grad
        p.grad = None; (p * 2 + q).sum().backward()
        result = [kept, p.grad, q.grad, p.grad.requires_grad]
    """,
    "state_dict aliases the parameters": """
        layer = nn.Linear(2, 1); state = layer.state_dict(); state["weight"].fill_(2)
        with torch.no_grad():
            layer.bias.fill_(7)
        result = [layer.weight, state["bias"], state["bias"].requires_grad]
    """,
    "in-place reshaping": """
        a = torch.arange(6.0).view(2, 3); b = a[:]
        b.t_(); b.unsqueeze_(0); b[0, 0] = -1
        result = [a, b, b.is_contiguous(), b.squeeze_().stride()]
    """,
    "an overlapping copy reads the old values": """
        a = torch.arange(6.0); a[1:] = a[:-1].clone(); a[0], a[5] = a[5].clone(), a[0].clone()
        result = a
    """,
}
SHARED_WITH_NUMPY = {
    "from_numpy and numpy share memory": """
        array = np.ones(3, "float32"); t = torch.from_numpy(array); t.add_(1); array[0] = 5
        own = torch.zeros(2); own.numpy()[1] = 4
        result = [array, t, own]
    """
}
_VIEWS = [
    "{0}.transpose(0, -1)",
    "{0}[..., 1:] if {0}.dim() and {0}.size(-1) > 1 else {0}",
    "{0}[::2] if {0}.dim() else {0}",
    "{0}[-1] if {0}.dim() else {0}",
    "{0}.reshape(-1)",
    "{0}.unsqueeze(0)",
    "{0}.contiguous()",
    "{0}.chunk(2, -1)[-1] if {0}.dim() else {0}",
    "{0}.flatten(0, 1) if {0}.dim() > 1 else {0}",
]
_WRITES = [
    "{0} += w[0]",
    "{0} *= 2",
    "{0}.fill_(3)",
    "{0}[...] = {0} * 0.5 + w[1]",
    "{0}[{0} > 9] = -1",
    "{0}.sub_({1}.sum() / 8)",
]


def random_program(seed):
    """Views of views, and writes into them, with or without a graph."""
    choose = random.Random(seed)
    lines = [
        f"w = torch.tensor([0.5, 2.0], requires_grad={seed % 3 > 0})",
        f"x = torch.arange(24.0).view(2, 3, 4).requires_grad_({seed % 3 > 1})",
        "v0 = x * 1",
    ]
    names = ["v0"]
    for _ in range(10):
        if choose.random() < 0.55:
            # PyTorch refuses a recorded write into one of the several results of `chunk`.
            views = [view for view in _VIEWS if seed % 3 == 0 or "chunk" not in view]
            lines.append(f"v{len(names)} = " + choose.choice(views).format(choose.choice(names)))
            names.append(f"v{len(names)}")
        else:
            # Until a view is read, PyTorch takes it for a leaf if its base has joined a graph.
            write = "{0} * 1; " + choose.choice(_WRITES)
            lines.append(write.format(choose.choice(names), choose.choice(names)))
    lines += [
        f"result = [{', '.join(names)}]",
        "loss = sum((v * v).sum() for v in result) + (w.sum() + x.sum()) * 0",
        "if loss.requires_grad:",
        "    loss.backward()",
        "    result += [t.grad for t in (w, x) if t.requires_grad]",
    ]
    return "\n".join(lines)


test_aliasing = matches_pytorch(
    {**CASES, **{f"random program {seed}": random_program(seed) for seed in range(90)}}
)
test_memory_shared_with_numpy = matches_pytorch(SHARED_WITH_NUMPY)
