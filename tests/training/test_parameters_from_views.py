"""A parameter trains whatever it was made from, though a fused kernel may write into it."""

from targets_under_test import matches_pytorch

_TRAIN = """
result = []
for optimizer, options in ((torch.optim.Adam, {}), (torch.optim.AdamW, {}),
                           (torch.optim.SGD, {"momentum": 0.9}), (torch.optim.SGD, {})):
    values, weight = torch.linspace(-1, 1, 12), nn.Parameter(torch.zeros(2, 3))
    %s
    del values
    steps = optimizer([weight], lr=0.1, **options)
    for _ in range(4):
        steps.zero_grad()
        F.linear(torch.arange(6.0).cos().view(2, 3), weight).square().mean().backward()
        steps.step()
    result.append(weight)
"""
_WAYS = {
    "a reshaped tensor": "weight = nn.Parameter(values[:6].clone().view(2, 3))",
    "a slice": "weight = nn.Parameter(values.view(4, 3)[2:])",
    "a transpose": "weight = nn.Parameter(values[:6].view(3, 2).t())",
    "assigned data": "weight.data = values[:6].clone().view(2, 3)",
    "a vector": "nn.utils.vector_to_parameters(values[:6].clone(), [weight])",
    "a plain leaf": "weight = values[:6].clone().view(2, 3).requires_grad_()",
}
CASES = {name: _TRAIN % way for name, way in _WAYS.items()}
CASES["statistics and optimizer state from views"] = """
    norm = nn.BatchNorm1d(3)
    norm.running_mean, norm.running_var = torch.zeros(1, 3).view(3), torch.ones(3, 1).view(3)
    steps = torch.optim.Adam(norm.parameters(), lr=0.1)
    for step in range(3):
        (norm(torch.arange(12.0).view(4, 3).sin()) ** 3).sum().backward()
        steps.step()
        state = steps.state[norm.weight]
        state["exp_avg"] = state["exp_avg"].view(1, 3).clone().view(3)
    result = [dict(norm.state_dict()), state["exp_avg"]]
"""

test_matches_pytorch = matches_pytorch(CASES, rtol=1e-4, atol=1e-5)
