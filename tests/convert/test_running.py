"""Converted code runs, on Paddle, as the original does on PyTorch."""

import shutil

import pytest
from porting import assert_same, run_both, run_script, write_tree

import torchferry

CASES = {
    "methods that differ": """
        def parts(x):
            return x.split(2), x.shape[1:], x.size(), getattr(x, "split")(3)
        result = parts(torch.arange(6.0).view(6, 1)), torch.arange(5.0).chunk(2)
    """,
    "other receivers pass through": """
        def parts(x, by):
            return x.split(by)
        def top(x):
            x += 1
            return x.max(0), x.shape
        array = np.eye(2)
        result = parts("a-b", "-"), top(array), array
    """,
    "augmented assignment writes through aliases": """
        x = torch.ones(3); alias = x; box = {"k": x}; calls = []
        def key():
            calls.append(1)
            return "k"
        x += 1
        box[key()] *= 3
        x[1:] -= 2
        result = alias, calls
    """,
    "dtypes": """
        names = torch.half, torch.float, torch.double, torch.long, torch.int, torch.bool
        result = [(torch.ones(1, dtype=d), torch.ones(1, dtype=d).dtype == d) for d in names]
        result.append([torch.float is getattr(torch, "float32"), torch.long.is_floating_point])
    """,
    "direct calls": """
        result = [torch.pi, torch.e, torch.inf, torch.newaxis, torch.is_tensor(np.ones(1))]
        for name in "bool uint8 int16 int64 half bfloat16 float cdouble float8_e4m3fn".split():
            for shape in [(), (0, 3), (2, 3)]:
                x = torch.ones(shape).to(getattr(torch, name))
                like = torch.empty_like(x)
                result += [torch.is_tensor(x), torch.is_complex(x), like.requires_grad]
                result += [like.shape, like.dtype == x.dtype, isinstance(x.dtype, torch.dtype)]
    """,
    "gradient modes": """
        w = torch.ones(2, requires_grad=True)
        @torch.no_grad()
        def doubled():
            return w * 2
        @torch.no_grad()
        def stream():
            yield (w * 2).requires_grad
        with torch.no_grad():
            w[:1].add_(1)
            with torch.enable_grad():
                inner = w * 2, torch.is_grad_enabled()
            outer = torch.is_grad_enabled()
        result = doubled().requires_grad, list(stream()), inner[0].requires_grad, inner[1], outer, w
    """,
    "names in strings": """
        result = eval("torch.ones(2)"), f"{len(torch.ones(2).split(1))=}"
    """,
    "star import": """
        from torch import *
        result = cat([ones(1), zeros(1)])
    """,
    "a guarded import takes its fallback": """
        try:
            from apex.normalization import FusedLayerNorm as Norm
        except ImportError:
            Norm = "fallback"
        result = Norm
    """,
}
PLACEHOLDERS = """
    import torch
    from torchvision import transforms
    from torch.fx import wrap

    class Tracer(torch.fx.Tracer, transforms.Base): ...

    @wrap
    @transforms.register("name")
    def decorated(): ...

    def annotated(graph: torch.fx.Graph = torch.fx.DEFAULT): ...

    for use in (Tracer, decorated, transforms.ToTensor, lambda: torch.ones(1).q_scale()):
        try:
            use()
        except Exception as error:
            print(type(error).__name__, "Paddle" in str(error))
"""


@pytest.fixture(scope="module")
def results():
    return run_both(CASES)


@pytest.mark.parametrize("name", CASES)
def test_same_result(results, name):
    assert_same(*results[name])


def test_a_moved_port_runs_from_a_subfolder_beside_the_users_own_ferry(tmp_path):
    files = {
        "ferry.py": "NAME = 'mine'\n",
        "lib/__init__.py": "",
        "lib/common.py": "import torch\nfrom torch import nn\n",
        "lib/named.py": "import torch\n",
        "lib/helper.py": "def pieces(x):\n    return len(x.split(2))\n",
        "lib/placeholders.py": PLACEHOLDERS,
        "tools/run.py": """
            import os, sys
            sys.path.append(os.path.join(os.path.dirname(__file__), ".."))
            import ferry
            from lib.common import *
            from lib import helper, named, placeholders
            print(ferry.NAME, helper.pieces(torch.ones(6)), named.torch.nn is nn)
        """,
    }
    torchferry.convert(write_tree(tmp_path / "src", files), to="paddle", output=tmp_path / "out")
    shutil.move(tmp_path / "out", tmp_path / "moved")
    printed = run_script("run.py", cwd=tmp_path / "moved/tools")
    assert printed == "UnsupportedError True\n" * 4 + "mine 3 True\n"
