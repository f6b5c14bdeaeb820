"""The parts of PyTorch that libraries lean on: custom operators, pytrees, storages and hints."""

import json

import pytest
from porting import run_script, write_tree
from targets_under_test import matches_pytorch

import torchferry

CASES = {
    "a custom operator's registered gradient is the one used": """
        @torch.library.custom_op("first::scale", mutates_args=())
        def scale(x: torch.Tensor, by: float = 2.0, *, shift: float = 0.0) -> torch.Tensor:
            return torch.from_numpy(x.detach().numpy() * by + shift)
        def setup(ctx, inputs, keyword_only_inputs, output):
            ctx.by = inputs[1] + keyword_only_inputs["shift"]
        scale.register_autograd(lambda ctx, g: (g * ctx.by * 10, None), setup_context=setup)
        scale.register_fake(lambda x, by=2.0, *, shift=0.0: torch.empty_like(x))
        x = torch.arange(3.0, requires_grad=True)
        y = scale(x) + torch.ops.first.scale(x, by=3.0, shift=1.0)
        y = y + torch.ops.first.scale.default(x)
        y.sum().backward()
        result = y, x.grad, hasattr(torch.ops.first, "other")
    """,
    "lists of tensors in and out": """
        def parts(x, bias, scales, weights):
            return [x * w * s for w, s in zip(weights, scales)]
        schema = "(Tensor x, Tensor? bias, float[] scales, Tensor[] weights) -> Tensor[]"
        torch.library.custom_op("second::parts", parts, mutates_args=(), schema=schema)
        seen = []
        def setup(ctx, inputs, output):
            ctx.save_for_backward(inputs[0])
        def backward(ctx, grads):
            seen.append([ctx.needs_input_grad[0], list(ctx.needs_input_grad[3])])
            return None, None, None, [g * ctx.saved_tensors[0] for g in grads]
        torch.library.register_autograd("second::parts", backward, setup_context=setup)
        weights = [torch.ones(2, requires_grad=True), torch.full((2,), 2.0, requires_grad=True)]
        out = torch.ops.second.parts(torch.tensor([1.0, 2.0]), None, [1.0, 3.0], weights)
        (out[0].sum() + 5 * out[1].sum()).backward()
        result = type(out).__name__, out, [w.grad for w in weights], seen
    """,
    "an operator with no formula refuses a backward pass": """
        @torch.library.custom_op("third::twice", mutates_args=())
        def twice(x: torch.Tensor) -> torch.Tensor:
            return x * 2
        @torch.library.custom_op("third::bump", mutates_args=("x",))
        def bump(x: torch.Tensor) -> None:
            x.add_(1)
        x = torch.ones(2, requires_grad=True)
        y, z = twice(x), torch.zeros(2)
        bump(z)
        try:
            y.sum().backward()
        except Exception as error:
            result = y, z, "no autograd formula" in str(error)
    """,
    "a Library with defaults and an autocast kernel": """
        lib = torch.library.Library("fourth", "DEF")
        lib.define("pad(Tensor self, int[] by=[1, 2], *, float value=0.5) -> Tensor")
        lib.impl("pad", lambda x, by=(1, 2), value=0.5: F.pad(x, by, value=value), "CPU")
        keys = torch._C.DispatchKeySet(torch._C.DispatchKey.AutocastCPU)
        @torch.library.impl(lib, "pad", "AutocastCPU")
        def widened(x, *args, **options):
            with torch._C._ExcludeDispatchKeyGuard(keys):
                return torch.ops.fourth.pad(x.double(), *args, **options)
        x = torch.ones(2)
        result = [torch.ops.fourth.pad(x), torch.ops.fourth.pad(self=x, by=[0, 1], value=3.0)]
        with torch.autocast("cpu"):
            result.append(torch.ops.fourth.pad(x))
    """,
    "pytrees": """
        import collections
        from torch.utils import _pytree as pytree
        Pair = collections.namedtuple("Pair", "a b")
        class Box:
            def __init__(self, item):
                self.item = item
        tree = {"z": [1, (2, None)], "a": Pair(3, collections.OrderedDict(k=4)), "e": []}
        leaves, spec = pytree.tree_flatten(tree)
        paths = [pytree.keystr(path) for path, _ in pytree.tree_flatten_with_path(tree)[0]]
        pytree.register_pytree_node(Box, lambda box: ([box.item], None), lambda v, _: Box(*v))
        result = [
            leaves, paths, spec.num_leaves, pytree.tree_unflatten(leaves, spec) == tree,
            spec == pytree.tree_structure(tree), spec == pytree.tree_structure([1]),
            repr(pytree.tree_map_only(int, lambda n: n + 1, tree)),
            pytree.tree_map(lambda a, b: a - b, {"x": 5, "y": 7}, {"y": 1, "x": 2}),
            pytree.tree_map(str, [Box(1)])[0].item, len(pytree.tree_leaves(torch.Size([2, 3]))),
        ]
    """,
    "bytes become tensors": """
        data = bytes(range(1, 17))
        result = [
            torch.frombuffer(bytearray(data), dtype=torch.int16, count=3, offset=2),
            torch.frombuffer(data, dtype=torch.float32),
            torch.frombuffer(data, dtype=torch.bfloat16).float() * 1e30,
            torch.ByteTensor(torch.ByteStorage.from_buffer(data)),
        ]
    """,
    "storages tell what is shared": """
        x = torch.arange(6.0).reshape(2, 3)
        row, copy = x[1], x.clone()
        where = [t.untyped_storage().data_ptr() for t in (x, row, x.detach(), copy)]
        result = [
            [each == where[0] for each in where], where[0] == x.data_ptr(),
            row.untyped_storage().nbytes(), len(row.storage()), row.storage().tolist(),
            x.untyped_storage().tolist()[4:8],
        ]
    """,
    "dtypes that are only named": """
        sizes = {torch.uint16: 2, torch.uint32: 4, torch.uint8: 1}
        x = torch.ones(1, dtype=torch.uint8)
        result = [
            sizes[x.dtype], x.dtype == torch.uint16, x.dtype in (torch.uint32, torch.uint64),
            str(torch.uint16), torch.uint32.itemsize, torch.uint64.is_floating_point,
        ]
    """,
    "scripted code's type tests and forks": """
        from typing import Dict, List, Optional, Tuple
        x = torch.ones(1)
        kinds = [List[torch.Tensor], Dict[str, int], Optional[torch.Tensor], Tuple[int, str], int]
        values = [[x, x], [x, 1], {"a": 1}, {"a": x}, None, x, (1, "a"), (1, 2), 3]
        result = [[torch.jit.isinstance(value, kind) for kind in kinds] for value in values]
        result.append(torch.jit.wait(torch.jit.fork(torch.add, x, other=2)))
    """,
    "hints and plain answers": """
        from torch.distributed.tensor import Replicate, Shard
        @torch._dynamo.assume_constant_result
        @torch._dynamo.allow_in_graph
        def double(x):
            torch._check(x.ndim == 1, lambda: "never built")
            torch._dynamo.mark_static_address(x)
            return 2 * x
        torch.fx.wrap("double")
        try:
            torch._check(False, lambda: "built")
        except RuntimeError as error:
            message = str(error)
        y = torch.softmax(torch.arange(3.0), 0)
        result = [
            double(y), message, Shard(1) == Shard(1), Replicate().is_shard(),
            torch.xpu.is_available(), torch.get_device_module("cpu").device_count(),
            torch.cuda.max_memory_allocated(), torch.typename(y), torch.typename(1),
            str(torch._C._nn._parse_to("cpu", torch.float16)[0]), torch.hub._get_torch_home(),
            torch._softmax_backward_data(torch.arange(3.0), y, 0, y.dtype),
            torch.backends.cpu.get_cpu_capability().startswith("AVX"),
        ]
    """,
}

test_matches_pytorch = matches_pytorch(CASES, ["paddle", "mindspore"])


@pytest.mark.parametrize(
    ("line", "reported"),
    [
        ("torch.ops.mine.twice(x)", []),
        ("torch.ops.compiled.twice(x)", ["torch.ops.compiled.twice"]),
        ("x.dtype == torch.uint16", []),
        ("x.to(torch.uint16)", ["torch.uint16"]),
        ("torch.zeros(1, dtype=torch.uint32)", ["torch.uint32"]),
        ("torch._dynamo.config.cache_size_limit = 64", []),
    ],
)
def test_only_what_cannot_work_is_reported(line, reported, tmp_path):
    defining = "import torch\ntorch.library.define('mine::twice', '(Tensor x) -> Tensor')\n"
    write_tree(tmp_path, {"defining.py": defining, "using.py": f"import torch\n{line}\n"})
    assert [each.api for each in torchferry.check(tmp_path, to="paddle").findings] == reported


ACROSS_DEVICES = """
    import torch
    from torch.nn.parallel import gather, scatter
    from torch.nn.parallel._functions import Broadcast, ReduceAddCoalesced

    x = torch.arange(4.0, requires_grad=True)
    parts = scatter({"x": x, "scale": 2}, [0, 1])
    sums = [value for part in parts for value in (part["x"].sum(), (part["x"] ** 2).sum())]
    total, squares = ReduceAddCoalesced.apply(0, 2, *sums)
    copies = Broadcast.apply([0, 1], total, squares)
    joined = gather([(part["x"] * part["scale"], copies[1]) for part in parts], 0)
    joined[1].sum().backward()
    print([each.tolist() for each in (*copies, *joined, x.grad)])
"""


def test_data_parallel_steps_split_sum_and_join(tmp_path):
    """PyTorch runs these only on accelerators, so the answer is worked by hand."""
    write_tree(tmp_path / "src", {"main.py": ACROSS_DEVICES})
    torchferry.convert(tmp_path / "src", to="paddle", output=tmp_path / "out")
    found = json.loads(run_script(tmp_path / "out/main.py").splitlines()[-1])
    assert found == [6, 14, 6, 14, [0, 2, 4, 6], [14, 14], [0, 4, 8, 12]]
