"""Batch norm's running statistics, which a target's kernel may write by itself."""

from targets_under_test import matches_pytorch

_BATCH = """
        def batch(*shape):
            return (torch.arange(float(np.prod(shape))).sin() * shape[0] + 3).view(shape)
"""
CASES = {
    "every rank and momentum, over several shapes": """
        result = []
        for layer, sizes in ((nn.BatchNorm1d, ()), (nn.BatchNorm1d, (5,)),
                             (nn.BatchNorm2d, (2, 3)), (nn.BatchNorm3d, (2, 1, 3))):
            for momentum in (0.1, 0.9997, 1, 0, 1 / 3, None):
                norm = layer(3, momentum=momentum, affine=momentum != 1)
                result += [norm(batch(count, 3, *sizes)) for count in (2, 7, 4)]
                result += [dict(norm.state_dict()), norm.eval()(batch(3, 3, *sizes))]
    """,
    "aliases follow, and copies do not": """
        import copy
        norm = nn.BatchNorm2d(4); norm(batch(2, 4, 2, 2))
        state, twin, kept = norm.state_dict(), copy.deepcopy(norm), norm.running_var.clone()
        norm(batch(3, 4, 2, 2)); result = [state["running_var"].clone()]
        column, part = norm.running_mean.view(-1, 1), norm.running_var[1::2]
        norm(batch(5, 4, 2, 2)); twin(batch(4, 4, 1, 2))
        result += [dict(state), dict(twin.state_dict()), kept, column, part]
    """,
    "statistics that are views": """
        table = torch.ones(2, 3); columns = torch.ones(3, 2); repeated = torch.ones(3).repeat(1)
        for mean, variance in (table, columns.t(), (repeated, torch.ones(3))):
            F.batch_norm(batch(4, 3, 2), mean, variance, training=True)
        result = [table, columns, repeated]
    """,
    "statistics that came from elsewhere": """
        array, start = np.ones(3, "float32"), torch.ones(3)
        source, norm = nn.BatchNorm1d(3), nn.BatchNorm1d(3)
        norm.load_state_dict(source.state_dict()); norm(batch(4, 3))
        made = [torch.from_numpy(array), start + 0, start.clone(), torch.tensor([1.0, 1, 1])]
        F.batch_norm(batch(4, 3), *made[:2], training=True)
        F.batch_norm(batch(5, 3), *made[2:], training=True)
        result = [dict(source.state_dict()), dict(norm.state_dict()), made, array, start]
    """,
    "one layer twice in a graph, and with no graph": """
        norm, x = nn.BatchNorm1d(3), batch(4, 3).requires_grad_()
        (norm(norm(x).exp()) * batch(4, 3).cos()).sum().backward()
        with torch.no_grad():
            norm(x * 2)
        result = [x.grad, norm.weight.grad, dict(norm.state_dict()), norm.running_var.requires_grad]
    """,
}
SECOND_DERIVATIVE = """
        norm, x = nn.BatchNorm1d(3), batch(4, 3).requires_grad_()
        (slope,) = torch.autograd.grad(norm(x).pow(3).sum(), x, create_graph=True)
        slope.pow(2).sum().backward()
        result = [x.grad, norm.weight.grad, dict(norm.state_dict())]
"""

test_running_statistics = matches_pytorch(
    {name: _BATCH + code for name, code in CASES.items()}, rtol=1e-4, atol=1e-5
)
test_a_second_derivative_counts_the_batch_once = matches_pytorch(
    {"batch norm": _BATCH + SECOND_DERIVATIVE}, ["paddle", "mindspore"], rtol=1e-4, atol=1e-4
)
