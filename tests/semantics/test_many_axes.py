"""Tensors with more axes than some of a target's kernels take."""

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
test_many_axes = matches_pytorch(_CASES, ["paddle", "mindspore"], rtol=1e-4, atol=1e-5)
