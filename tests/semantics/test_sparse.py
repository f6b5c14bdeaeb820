"""Sparse tensors in the coordinate layout, as graph networks use them."""

import pytest
from porting import run_both
from targets_under_test import matches_pytorch

_GRAPH = """\
        edges = torch.tensor([[2, 0, 1, 1, 2], [1, 2, 0, 3, 1]])
        w = torch.arange(1.0, 6.0).requires_grad_()
        a = torch.sparse_coo_tensor(edges, w, (3, 4))
        x = torch.arange(8.0).reshape(4, 2).cos().requires_grad_()
"""
CASES = {
    "products and their gradients": """
        y = torch.sparse.mm(a, x); y.square().sum().backward(); a = a.detach()
        result = [y, w.grad, x.grad, torch.spmm(a, x), a @ x, a.mm(x), torch.mv(a, x[:, 0]),
                  x.t() @ a.t(), torch.sparse.addmm(y, a, x, beta=2, alpha=3)]
    """,
    "repeated positions add up": """
        merged = a.coalesce()
        result = [a.is_coalesced(), a._nnz(), a._indices(), a._values(), merged.indices(),
                  merged.values(), a.to_dense(), a.transpose(0, 1).to_dense()]
    """,
    "facts": """
        result = [a.is_sparse, x.is_sparse, torch.is_tensor(a), isinstance(a, torch.Tensor),
                  a.shape, a.size(-1), a.dim(), a.requires_grad, a.layout == torch.sparse_coo,
                  a.double().to("cpu").dtype == torch.float64]
    """,
    "other ways to make one": """
        made = [torch.sparse.FloatTensor(edges, w.detach(), torch.Size([3, 5])),
                torch.sparse_coo_tensor([[0, 2]], [[1, 2], [3, 4]]), x.relu().to_sparse(),
                torch.sparse_coo_tensor(torch.zeros(2, 0), [], (2, 2))]
        result = [[each.to_dense(), each.coalesce().indices()] for each in made]
    """,
    "sums and scaling": """
        a = a.detach(); dense = torch.ones(3, 4); alias = dense; dense += a
        result = [torch.sparse.sum(a), torch.sparse.sum(a, 1).to_dense(), alias, dense - a,
                  torch.sparse.sum(a, [0, 1]), (2 * a + a / 4).to_dense(), (-a).to_dense(),
                  (a * x[:, 0]).to_dense(), a.sum(), torch.sum(a)]
    """,
    "joins": """
        b = a.detach(); joined = [torch.cat([a, b * 2], 1), torch.stack([b, -b], 1)]
        result = [[each._indices(), each._values(), each.is_coalesced()] for each in joined]
        result += [torch.vstack([b, b]).to_dense(), torch.hstack([b, b]).to_dense()]
        torch.sparse.mm(joined[0].detach(), x.repeat(2, 1)).square().sum().backward()
        result.append(x.grad)
    """,
    "rows and columns": """
        picked = a.index_select(0, torch.tensor([2, 0, 2])); (picked @ x).sum().backward()
        a = a.detach(); none = torch.index_select(a, 1, edges[0, :0])
        parts = [picked, none, a[2], a[:, -1], a[None], a.narrow_copy(1, 1, 2), a.T, *a]
        result = [w.grad, [each.to_dense() for each in parts], a[2, 1], len(a), x.to_sparse(1)[1]]
    """,
    "products of two": """
        two_hops = torch.sparse.mm(a, a.t()); two_hops.to_dense().square().sum().backward()
        a = a.detach(); both = a * x.t()[[0, 1, 0]].relu().to_sparse()
        result = [two_hops.indices(), two_hops.values(), w.grad, both.to_dense(),
                  torch.bmm(torch.stack([a, a * 2]), torch.stack([x, x.sin()]))]
    """,
    "functions of the values": """
        weights = torch.sparse.softmax(a, 1); torch.sparse.mm(weights, x).square().sum().backward()
        a = a.detach(); dense = x.detach().t()[[0, 1, 0]]
        parts = [weights, torch.sparse.log_softmax(a * 50, 0), a.pow(2), torch.sqrt(a), abs(-a),
                 a - a * 3, a.sum(1), a.long()]
        result = [w.grad, [each.to_dense() for each in parts], torch.add(dense, a, alpha=2)]
    """,
    "buffers": """
        import copy, io
        def graph(adjacency):
            net = nn.Linear(1, 1); net.register_buffer("adjacency", adjacency)
            return net
        net, other, file = graph(a.detach()), graph(torch.eye(3, 4).to_sparse()), io.BytesIO()
        torch.save(net.double().to("cpu").state_dict(), file); file.seek(0)
        other.load_state_dict(torch.load(file)); net.adjacency = net.adjacency * 2
        result = [list(net.state_dict()), [buffer.to_dense() for buffer in net.buffers()],
                  copy.deepcopy(other).adjacency @ x]
    """,
}
test_sparse = matches_pytorch({name: _GRAPH + code.lstrip("\n") for name, code in CASES.items()})

REFUSED = {
    "a method": "a.cumsum(0)",
    "a function": "torch.sigmoid(a)",
    "a comparison": "a == a",
    "a write": "a *= 2",
    "a gradient that would be lost": """
        class Twice(torch.autograd.Function):
            forward = staticmethod(lambda ctx, a: a.to_dense() * 2)
        Twice.apply(a)
    """.strip(),
}


@pytest.fixture(scope="module")
def refusals():
    cases = {name: f"{_GRAPH}        {code}\n        result = 1" for name, code in REFUSED.items()}
    return run_both(cases)


@pytest.mark.parametrize("name", REFUSED)
def test_the_rest_is_refused(refusals, name):
    assert refusals[name][1]["raised"] == "UnsupportedError"
