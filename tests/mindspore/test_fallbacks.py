"""Every ❌ of MindSpore's tables has a fallback, which is right and uses only what is ticked."""

import ast
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from porting import assert_same, run_both

import torchferry
from torchferry.catalog import mindspore as tables
from torchferry.catalog.tables import shipped

FALLBACKS = Path(torchferry.__file__).parent / "support/_targets/mindspore/fallbacks"
HOLES = [
    (api, device)
    for api, row in tables.rows().items()
    for device, works in row.works.items()
    if not works and api.startswith(("mindspore.ops.", "mindspore.nn.")) and tables.fallback(api)
]
# The tables advise casts, and `stop_gradient` runs no kernel.
ALWAYS_AVAILABLE = {"cast", "stop_gradient"}


@pytest.fixture(scope="module")
def reports():
    script = Path(__file__).with_name("check_fallbacks.py")
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr[-3000:]
    return json.loads(done.stdout.splitlines()[-1])


def test_every_hole_is_listed():
    first = [*shipped("mindspore-2.0-func").rows, *shipped("mindspore-2.3-nn").rows]
    cells = {(row["api"], d) for row in first for d in tables.DEVICES if row[d] == "no"}
    assert len(cells) == 47 and cells <= set(HOLES)


@pytest.mark.parametrize(("api", "device"), HOLES)
def test_fallback(reports, api, device):
    report = reports[api]
    assert report["checks"] and not report["failures"], "\n".join(report["failures"])
    uses = {name.lower(): used for name, used in report["uses"].items()}[device]
    assert uses, "the fallback was not chosen"
    rows = {
        name: tables.rows().get(f"mindspore.ops.{name}") for name in set(uses) - ALWAYS_AVAILABLE
    }
    assert not [name for name, row in rows.items() if row is None or not row.works[device]]


def test_fallbacks_reach_kernels_only_through_the_watched_namespace():
    """Otherwise a tensor method, or `ms.ops`, could hide an operation from the test above."""
    methods = {"sum", "mean", "reshape", "view", "transpose", "astype", "max", "min", "T", "mint"}
    for path in sorted(set(FALLBACKS.glob("*.py")) - {FALLBACKS / "devices.py"}):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Attribute) and not re.match(
                r"(ops|np)\b", ast.unparse(node.value)
            ):
                assert node.attr not in {*methods, "ops"}, f"{path.name}:{node.lineno}"


@pytest.mark.parametrize("device", ["Ascend", "GPU"])
def test_converted_code_avoids_each_devices_holes(device):
    """The native operations are removed, as they are missing there, and the results stay."""
    missing = [api.rpartition(".")[2] for api, where in HOLES if where == device.lower()]
    prelude = f"""
import contextlib, sys, unittest.mock
import torch
import torch.nn.functional as F
scope = contextlib.ExitStack()
if "mindspore" in sys.modules:
    devices = next(m for n, m in list(sys.modules.items()) if n.endswith("fallbacks.devices"))
    scope.enter_context(devices.assume_device({device!r}))
    primitives = sys.modules["mindspore"].ops
    for name in dir(primitives):
        if name[0].isupper() and name.lower() in [n.replace("_", "") for n in {missing!r}]:
            kernel = getattr(primitives, name)
            scope.enter_context(unittest.mock.patch.object(kernel, "__call__", None))
"""
    code = """
        with scope:
            x = torch.arange(24.0).reshape(2, 4, 3).sin().requires_grad_()
            y = torch.cat(x.cumsum(1).cumprod(2).split(2, 1), 0).norm(dim=0).std(1)
            z = F.linear(F.conv1d(x, x, x[0, 0, :2]), x[0, :, :1], x[1, :, 0])
            parts = [y, F.mish(z), torch.einsum("bij,bik->jk", x, x), x.cummax(1)[0]]
            parts += [torch.complex(x, x * 2).real, torch.cross(x, x * x, 2), x.nan_to_num()]
            sum((part * part).sum() for part in parts).backward()
            result = [*parts, x.grad, torch.logical_xor(x > 0, x > 0.5)]
    """
    expected, actual = run_both({"all": code}, "mindspore", prelude)["all"]
    assert not isinstance(actual, dict), actual["message"]
    assert_same(expected, actual, rtol=1e-4, atol=1e-4)
