"""Before and after, and what must stay as it is."""

import textwrap

import pytest

from torchferry.conversion import convert_source


def port(text, target="paddle"):
    converted, findings = convert_source(textwrap.dedent(text), target)
    compile(converted, "<port>", "exec")
    return converted, findings


@pytest.mark.parametrize(
    ("option", "target", "expected"),
    [("True", "paddle", 1), ("second", "paddle", 1), ("False", "paddle", 0), ("True", "fluid", 0)],
)
def test_second_derivatives_are_announced_before_any_code(option, target, expected):
    text, _ = port(f"import torch\ntorch.autograd.grad(y, x, create_graph={option})\n", target)
    assert text.startswith("import ferry\n" + "ferry.expect_second_derivatives()\n" * expected)
    assert text.count("import ferry") == 1 and text.count("expect_") == expected


def test_create_graph_means_nothing_without_pytorch():
    assert port("draw(create_graph=True)\n")[0] == "draw(create_graph=True)\n"


def port_body(line):
    """One statement, in a function whose arguments may be anything."""
    opening = "import numpy as np\ndef f(x, y, *rest):\n    "
    converted, findings = port(f"import torch\n{opening}{line}\n")
    return converted.partition(opening)[2][:-1], findings


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("torch.split(x, 2)", "ferry.split(x, 2)"),
        ("torch.zeros(2, dtype=torch.long)", "ferry.zeros(2, dtype=paddle.int64)"),
        ("isinstance(x, torch.Tensor)", "isinstance(x, ferry.Tensor)"),
        ("z: torch.Tensor = x", "z: paddle.Tensor = x"),
        ("getattr(torch, y)", "getattr(ferry, y)"),
        ("torch.nn.modules.container.torch.cat", "ferry.cat"),
        ("with torch.no_grad(): pass", "with paddle.no_grad(): pass"),
        ("torch.no_grad()(x)", "ferry.no_grad()(x)"),
        (
            "torch.is_complex(x), torch.is_complex(input=x)",
            "paddle.is_complex(x), ferry.is_complex(input=x)",
        ),
        ("type(x) is not torch.Tensor", "ferry.type_of(x) is not ferry.Tensor"),
        ("x.split(2)", "ferry.on(x).split(2)"),
        ("x.split(2)[0].split(1)", "ferry.on(ferry.on(x).split(2)[0]).split(1)"),
        ("return(x + y).split(2)", "return ferry.on(x + y).split(2)"),
        ("(yield).split(2)", "ferry.on((yield)).split(2)"),
        ("(x  # why (not)\n     .split(2))", "(ferry.on(x)  # why (not)\n     .split(2))"),
        ("torch.ones(4).chunk(2)", "ferry.chunk(ferry.ones(4), 2)"),
        ("torch.ones(4).clone()", "ferry.clone(ferry.ones(4))"),
        ("g = x.split", "g = ferry.on(x).split"),
        ("getattr(x, y)", "getattr(ferry.on(x), y)"),
        ("x.shape[1:]", "ferry.on(x).shape[1:]"),
        ("x.data = y", "ferry.on(x).data = y"),
        ("x += y", "x = ferry.iadd(x, y)"),
        ("x **= y, y", "x = ferry.ipow(x, ( y, y))"),
        ("x.a.b -= y.shape", "x.a.b = ferry.isub(x.a.b, ferry.on(y).shape)"),
        ("x[y()] *= 2", "ferry.slot(x)[y()] *= 2"),
        ("x.data /= 2", "ferry.slot(x).data /= 2"),
        ("n = 0; n += x; n += 1", "n = 0; n = ferry.iadd(n, x); n = ferry.iadd(n, 1)"),
        ("'中文', x.shape", "'中文', ferry.on(x).shape"),
        (
            "f'{x.shape}{x.shape!r:>{y.shape}}'",
            "f'{ferry.on(x).shape}{ferry.on(x).shape!r:>{ferry.on(y).shape}}'",
        ),
        (
            "f'''a\n  {x.shape}\n{{y}} {y.shape}'''",
            "f'''a\n  {ferry.on(x).shape}\n{{y}} {ferry.on(y).shape}'''",
        ),
        ("f'{x.shape = }'", "f'x.shape = {ferry.on(x).shape!r}'"),
    ],
)
def test_statement_is_rewritten(before, after):
    assert port_body(before) == (after, [])


@pytest.mark.parametrize(
    "line",
    [
        "x.view(-1).sum()",
        "x.shape[0], x.size(1), len(x.shape), y(*x.shape)",
        "a, b = x.size()",
        "x.split(','), x.split(), x.split(sep=y), x.sort(key=y)",
        "'a b'.split(y), f'{x}'.split(y), str(x).split(y), [x].sort()",
        "np.zeros(3).max(0), np.array(x).reshape(2).shape, x.numpy_like",
        "np.split(x, 2), np.random.rand(3).max(0)",
        "n = 0; n += 1; n *= len(x)",
        "items = []; items += x",
        "x += 'suffix'",
        "x += [y]",
        "rest += x",
        "[i.real for i in range(3)]",
        "[torch for torch in x], (lambda torch: torch.cat)",
        "'torch.cat(x)'  # torch.cat(x)",
        "getattr(x, 'name', None)",
    ],
)
def test_statement_stays(line):
    assert port_body(line) == (line, [])


@pytest.mark.parametrize(
    "body",
    [
        "a = 1\n    for _ in y:\n        b = a\n        a = x\n    b.split(2)",
        "b = 'text'\n    def g():\n        nonlocal b\n        b = x\n    b.split(2)",
        "b = np.exp(x)\n    b.split(2)",
        "b = [x][0]\n    b.split(2)",
        "b = 1\n    [(b := v) for v in x]\n    b.split(2)",
    ],
)
def test_a_value_that_may_become_a_tensor_is_not_taken_for_something_else(body):
    assert port_body(body)[0].endswith("ferry.on(b).split(2)")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("import torch\n", "import ferry\n"),
        ("import torch as th\nth.cat\n", "import ferry as th\nth.cat\n"),
        ("import torch.nn as nn  # why\n", "import ferry.nn as nn  # why\n"),
        ("import sys, torch\n", "import sys\nimport ferry\n"),
        (
            "from torch import (\n  cat,  # a\n  nn as n,\n)\n",
            "from ferry import (\n  cat,  # a\n  nn as n,\n)\n",
        ),
        ("from torch import *\ncat, stack\n", "from ferry import cat, stack\ncat, stack\n"),
        (
            "def f():\n    import torch\n    torch.cat\n",
            "def f():\n    import ferry as torch\n    torch.cat\n",
        ),
        (
            "import torch\neval('torch.cat')\n",
            "import ferry\nimport ferry as torch\neval('torch.cat')\n",
        ),
        (
            "try:\n    import torch\nexcept ImportError:\n    torch = None\ntorch.cat\n",
            "try:\n    import ferry as torch\nexcept ImportError:\n    torch = None\ntorch.cat\n",
        ),
        (
            "import torch\nferry = paddle = 1\ntorch.cat, torch.int\n",
            "import ferry as ferry_\nimport paddle as paddle_\n"
            "ferry = paddle = 1\nferry_.cat, paddle_.int32\n",
        ),
    ],
)
def test_import_is_rewritten(before, after):
    assert port(before) == (after, [])


def test_a_name_that_a_later_star_import_may_rebind_is_not_taken_for_a_tensor():
    converted, _ = port("from torch import *\nfrom numpy import *\nones(4).chunk(2)\n")
    assert converted.endswith("ferry.on(ones(4)).chunk(2)\n")


def test_a_layer_is_not_taken_for_a_tensor_but_its_result_may_be_one():
    text = "from torch import nn\nclass Net(nn.Module): ...\n"
    text += "Net().to(d), nn.ReLU().cuda(), Net()(x).to(d)"
    assert port(text)[0].endswith("Net().to(d), nn.ReLU().cuda(), ferry.on(Net()(x)).to(d)")


def test_a_library_that_only_a_type_checker_imports_is_left_alone():
    text = "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    import transformers\n"
    assert port(text) == (text, [])


def test_a_star_import_does_not_replace_the_users_own_imports():
    converted, findings = port("import math\nfrom torch.nn.functional import *\nrelu, math.pi\n")
    assert converted == "import math\nfrom ferry.nn.functional import relu\nrelu, math.pi\n"
    assert findings == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "import torch\nx = torch.fx.Graph()",
            (2, 5, "unsupported-api", "error", "torch.fx.Graph"),
        ),
        ("from torch import fx\nfx.Graph()", (2, 1, "unsupported-api", "error", "torch.fx.Graph")),
        ("import torch\nn = torch.nn\nn.Nope", (3, 1, "unsupported-api", "error", "torch.nn.Nope")),
        ("import torch\n'中', torch.nope", (2, 6, "unsupported-api", "error", "torch.nope")),
        ("import torch\nx: torch.nope", (2, 4, "unsupported-api", "warning", "torch.nope")),
        ("from torch.fx import Graph", (1, 22, "unsupported-import", "warning", "torch.fx.Graph")),
        ("import torchvision.ops as o", (1, 1, "torch-library", "error", "torchvision")),
        ("import my_op_cuda", (1, 1, "torch-library", "error", "my_op_cuda")),
        (
            "try:\n import apex\nexcept ImportError:\n pass",
            (2, 2, "torch-library", "warning", "apex"),
        ),
        (
            "import torch\nclass T(torch.FloatTensor): ...",
            (2, 9, "tensor-subclass", "error", "torch.FloatTensor"),
        ),
        (
            "import torch\ntorch.ones(1).q_scale()",
            (2, 1, "unsupported-method", "error", "torch.Tensor.q_scale"),
        ),
        (
            "import torch\nx.q_scale()",
            (2, 1, "unsupported-method", "warning", "torch.Tensor.q_scale"),
        ),
        ("import torch\ntorch.own = 1\ntorch.own", (2, 1, "patched-torch", "warning", "torch.own")),
        ("__import__('torch.nn')", (1, 1, "code-in-string", "warning", "torch")),
        (
            "import torch\neval(f'x{i}.max(1)')",
            (2, 1, "code-in-string", "warning", "torch.Tensor.max"),
        ),
    ],
)
def test_finding(text, expected):
    found = [(f.line, f.column, f.code, f.severity, f.api) for f in port(text + "\n")[1]]
    assert found == [expected]


def test_finding_names_the_counterpart():
    assert "paddle.vision" in port("import torchvision\n")[1][0].message


@pytest.mark.parametrize(
    ("comment", "count"),
    [("ignore", 0), ("ignore[torch-library, unsupported-api]", 0), ("ignore[torch-library]", 1)],
)
def test_comment_silences_a_finding_and_the_site_still_raises(comment, count):
    converted, findings = port(f"import torch\ntorch.fx.Graph()  # torchferry: {comment}\n")
    assert len(findings) == count
    assert "ferry.unsupported(" in converted


@pytest.mark.parametrize(
    "line",
    [
        "(n := 1)",
        "def f(a, /): ...",
        "f'{a=}'",
        "x: list[int]",
        "x: int | None",
        "with (a as b): ...",
    ],
)
def test_fluid_reports_what_python_37_cannot_run(line):
    assert [finding.code for finding in port(line, "fluid")[1]] == ["newer-python"]


def test_fluid_accepts_new_annotations_that_are_never_evaluated():
    assert port("from __future__ import annotations\nx: list[int] | None\n", "fluid")[1] == []
