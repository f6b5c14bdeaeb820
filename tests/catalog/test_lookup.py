import importlib.util
import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from torchferry import TorchferryError, lookup
from torchferry.catalog import fluid, fluid_table
from torchferry.catalog.counterparts import native_names
from torchferry.catalog.tables import shipped
from torchferry.cli import main


def told(name, target):
    [support] = lookup(name, to=target)[0].targets
    return support, " ".join(fact.text for fact in support.facts)


@pytest.mark.parametrize(
    ("name", "api"),
    [
        ("torch.split", "torch.split"),
        ("F.relu", "torch.nn.functional.relu"),
        ("nn.Linear", "torch.nn.Linear"),
        ("torch.nn.Parameter", "torch.nn.Parameter"),
        ("mindspore.ops.sort", "torch.sort"),
        ("mindspore.nn.Dense", "torch.nn.Linear"),
        ("mindspore.ops.gather", "torch.index_select"),
        ("mindspore.ops.bias_add", "mindspore.ops.bias_add"),
        ("paddle.nn.Conv2D", "torch.nn.Conv2d"),
        ("fluid.layers.pad2d", "torch.nn.ReflectionPad2d"),
        ("paddle.fluid.layers.concat", "torch.cat"),
        ("torch.nn.state_dict", "torch.nn.Module.state_dict"),
        ("torch.foreach_maximum", "torch._foreach_maximum_"),
        ("torch_npu.npu.NPUGraph", "torch.cuda.CUDAGraph"),
    ],
)
def test_names_resolve_in_either_direction(name, api):
    assert api in [answer.api for answer in lookup(name)]


def test_each_target_has_its_counterpart_and_evidence():
    paddle, text = told("torch.split", "paddle")
    assert (paddle.emitted, paddle.counterpart) == (
        "ferry.split",
        "paddle.split",
    ) and "pieces" in text
    assert "ascend yes, gpu no, cpu yes" in told("torch.sort", "mindspore")[1]
    assert "950DT no" in told("torch._scaled_mm_v2", "npu")[1]
    assert "fluid.layers.squeeze, is a different function" in told("torch.sqrt", "fluid")[1]
    assert "paddle.nn.functional.pad" in told("fluid.layers.pad2d", "fluid")[1]
    facts = [fact for each in lookup("torch.sort")[0].targets for fact in each.facts]
    assert all(
        fact.evidence.startswith(("measured", "documented", "model-labelled")) for fact in facts
    )


def test_unlisted_is_unverified():
    assert told("torch.nn.Softmin", "mindspore")[1].count("unverified") == 1
    assert told("torch.special.zeta", "npu")[0].status == "unverified"


@pytest.mark.parametrize(
    ("typo", "near"),
    [
        ("torch.spilt", "torch.split"),
        ("mindspore.ops.cumsun", "mindspore.ops.cumsum"),
        ("fluid.layers.pad2", "fluid.layers.pad2d"),
    ],
)
def test_a_typo_gets_near_names(typo, near):
    with pytest.raises(TorchferryError, match=f"Did you mean.*{near}"):
        lookup(typo)


def test_the_command_line():
    runner = CliRunner()
    assert (
        json.loads(runner.invoke(main, ["lookup", "torch.cat", "--format", "json"]).stdout)["apis"][
            0
        ]["api"]
        == "torch.cat"
    )
    assert "convert writes  ferry.cat" in runner.invoke(main, ["lookup", "torch.cat"]).stdout
    assert [
        runner.invoke(main, ["lookup", *name]).exit_code
        for name in ([], [""], ["torch."], ["a b("])
    ] == [2] * 4


def test_lookup_imports_no_framework():
    code = "import sys, torchferry; torchferry.lookup('torch.split'); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"torch", "paddle", "mindspore", "numpy"} & set(loaded.stdout.split())


def test_every_published_fluid_name_has_a_line_in_the_corrected_table():
    lines = [line for line in fluid_table.render().splitlines() if line.startswith("| `torch")]
    assert len(lines) == 345
    assert any(
        line.startswith("| `torch.tan` | `fluid.layers.tanh` | different function |")
        for line in lines
    )


def test_labelled_counterparts_exist():
    natives = [row["native"] for row in shipped("counterparts").rows]
    assert [name for name in natives if name not in native_names(name.partition(".")[0])] == []


COMPARE = """
import json, sys, numpy as np
import {framework} as framework
{imports}
{framework} = framework
x = {make}([[3.0, 1, 2, 4], [8, 6, 7, 5]])
def plain(value):
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    if hasattr(value, "dtype"):
        dtype = str(value.dtype).split(".")[-1].lower()
        return [dtype, np.round(np.float64(value.tolist()), 5).tolist()]
    return value
expressions, names = json.load(sys.stdin)
for name in names:
    eval(name)
print("\\n" + json.dumps([plain(eval(expression)) for expression in expressions]))
"""
SIDES = {
    "torch": ("from torch import nn; F = nn.functional", "torch.tensor"),
    "paddle": ("from paddle import nn; F = nn.functional", "paddle.to_tensor"),
    "mindspore": ("from mindspore import nn, ops", "mindspore.Tensor"),
}


def results(framework, expressions, names=()):
    if importlib.util.find_spec(framework) is None:
        pytest.skip(f"needs {framework}")
    imports, make = SIDES[framework]
    script = COMPARE.format(framework=framework, imports=imports, make=make)
    run = subprocess.run(
        [sys.executable, "-c", script],
        input=json.dumps([expressions, names]),
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout.splitlines()[-1])


def test_stated_differences_and_paddle_3_names_are_real():
    rows = shipped("differences").rows
    expected = dict(
        zip(map(id, rows), results("torch", [row["pytorch"] for row in rows]), strict=True)
    )
    successors = [name for names in fluid.successors().values() for name in names]
    for target, names in (("paddle", successors), ("mindspore", [])):
        own = [row for row in rows if row["target"] == target]
        got = results(target, [row["native"] for row in own], names)
        assert [
            row["apis"] for row, value in zip(own, got, strict=True) if value == expected[id(row)]
        ] == []
