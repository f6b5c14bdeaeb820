"""Tensors with more axes than some of a target's kernels take."""

from porting import run_both
from targets_under_test import matches_pytorch

_EXPRESSIONS = """
    x[1], x[..., 1], x[:, 1:], x[..., ::2], x[[1, 0]], x[x > 0], x[:, [0], :, [1]]
    x * x[0], x / (x[..., :1] + 3), torch.where(x[0] > 0, x, x[:1]), x @ x
    x.sum((1, 3)), x.mean(2), x.max(-1)[0], x.argmax(2), x.softmax(1), x.cumsum(2), x.prod(1)
    torch.cat([x, x], 2), torch.stack(x.unbind(1), 2), x[:1].expand(x.shape), x.chunk(2, 1)[0]
    x.permute(*range(x.dim())[::-1]), x.roll(1, 2), x.flip(1), x.tril(), F.pad(x, (1, 1))
    written(x * 1), written(x.detach().clone()), torch.tensor(x.detach()[..., :1].numpy())
"""
_CASE = """
    def written(y):
        y[..., 0] = 2; y.transpose(0, -1).mul_(3); y[1].add_(1)
        return y
    flat = torch.arange(2.0**{rank}).sin().requires_grad_(); x = flat.view([2] * {rank})
    found = [{expressions}]
    sum(y.square().mean() for y in found if y.requires_grad).backward()
    result = [found, flat.grad]
"""
_CASES = {
    f"{rank} axes: {line.strip()}": _CASE.format(rank=rank, expressions=line)
    for rank in (7, 9)
    for line in _EXPRESSIONS.strip().splitlines()
}
_TEN = """
    flat = torch.arange(1536.0).sin().requires_grad_(); x = flat.view(2, 2, 3, *[2] * 7)
"""
_CASES["ten axes, rearranged"] = f"""{_TEN}
    patches = x.permute(0, 1, 4, 7, 5, 8, 3, 2, 6, 9).contiguous()
    found = [patches.reshape(2, -1, 24), torch.flatten(x.transpose(2, -1).double(), 1, 4)]
    found.append(torch.reshape(x.unsqueeze(0).movedim(3, 0), (3, -1)))
    sum(y.flatten() @ torch.arange(1536).cos().to(y.dtype) for y in found).backward()
    result = [found, flat.grad, patches.shape, x.size(2), x.ndim, torch.is_tensor(x)]
"""
_CASES["ten axes, computed with"] = f"""{_TEN}
    y = 2 - torch.tanh(x) * x / 3
    found = [y.sum((2, -1)), y.mean(), x.amax(0), y[1], x[..., 1, 0], x[:, :, 1:].reshape(-1)]
    found.append(y.sum(2, keepdim=True).flatten())
    sum(each.square().mean() for each in found).backward()
    result = [found, flat.grad]
"""
_CASES["ten axes, some of size 1, are a view"] = """
    base = torch.zeros(2, 3)
    base.view(1, 2, *[1] * 7, 3).transpose(1, -1).squeeze()[0] = 1
    result = base
"""
test_many_axes = matches_pytorch(_CASES, ["paddle", "mindspore"], rtol=1e-4, atol=1e-5)


def test_paddle_refuses_other_uses_of_ten_axes():
    uses = ("x @ x", "torch.cumsum(x, 1)", "x[[0]]", "torch.ones(2) * x", "x.add_(1)")
    results = run_both({use: f"{_TEN}    result = {use}" for use in uses})
    assert {actual["raised"] for _, actual in results.values()} == {"UnsupportedError"}
