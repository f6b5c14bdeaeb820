import pytest
from checking import findings_of, with_code

from torchferry import TorchferryError
from torchferry.catalog.measured import Measurement, write_table
from torchferry.catalog.tables import shipped

ROWS = [*shipped("mindspore-2.0-func").rows, *shipped("mindspore-2.3-nn").rows]
IMPORTS = "import mindspore as ms\nfrom mindspore import nn, ops\n"


def audit(folder, body, imports=IMPORTS, **options):
    return findings_of(folder, imports + body, to="mindspore", **options)


def measured(name, device="gpu", dtype="float32", matched=4, wrong=0, dynamic="yes"):
    counts = (4, matched, 4 - matched - wrong, 0, wrong)
    return Measurement(name, "mindspore", "2.11.0", device, dtype, *counts, dynamic, "")


@pytest.mark.parametrize(("device", "count"), [("ascend", 33), ("gpu", 9)])
def test_errors_are_exactly_the_crossed_cells(tmp_path, device, count):
    source = "".join(f"{row['api'].removeprefix('mindspore.')}(x)\n" for row in ROWS)
    findings = audit(tmp_path, source, device=device, dynamic_shapes=True)
    errors = [finding for finding in findings if finding.severity == "error"]
    assert len(ROWS) == 287 and len(errors) == count
    assert {each.api for each in errors} == {row["api"] for row in ROWS if row[device] == "no"}
    assert all(f"torchferry.{each.api}" in each.message for each in errors)
    assert not with_code(findings, "dynamic-shape-unlisted")


def test_static_shapes_need_no_table(tmp_path):
    assert audit(tmp_path, "ops.cumsum(x, 0)\nops.flipud(x)", device="ascend") == ()


@pytest.mark.parametrize(
    ("source", "code"),
    [
        ("ops.flipud(x)", "dynamic-shape-unlisted"),
        ("ms.set_context(mode=ms.GRAPH_MODE)", "graph-mode"),
        ("ms.set_context(mode=0)", "graph-mode"),
        ("@ms.jit\ndef f(x): return ops.abs(x)", "graph-mode"),
        ("from mindspore.ops import operations as P\nP.Sort()", "dynamic-shape"),
        ("ms.mint.abs(x)", "dynamic-shape"),
        ("order = ops.sort", "dynamic-shape"),
        ("class Net(nn.Cell): pass", None),
        ("ms.set_context(mode=ms.PYNATIVE_MODE)", None),
        ("ops.sort(x)  # torchferry: ignore[dynamic-shape]", None),
    ],
)
def test_one_finding_for_each_kind_of_use(tmp_path, source, code):
    findings = audit(tmp_path, source, device="gpu", dynamic_shapes=True)
    assert [finding.code for finding in findings] == [code] * bool(code)


@pytest.mark.parametrize(
    ("body", "is_reached"),
    [
        ("y = ops.nonzero(x); ops.cumsum(y + 1, 0)", True),
        ("y, _ = ops.unique(x); ops.cumsum(ops.abs(y), 0)", True),
        ("ops.masked_select(x, m).cumsum(0)", True),
        ("keep = (x > 0) & (x < 1); ops.cumsum(x[keep], 0)", True),
        ("ops.cumsum(x[:, ~ops.isnan(m)], 0)", True),
        ("ops.cumsum(x[ops.where(m)], 0)", True),
        ("ops.cumsum(ops.ones(ops.nonzero(x).shape[0]), 0)", True),
        ("ops.cumsum(ops.NonZero()(x), 0)", True),
        ("if m:\n        x = x[x > 0]\n    ops.cumsum(x, 0)", True),
        ("for _ in m:\n        ops.cumsum(x, 0)\n        x = x[x > 0]", True),
        ("y = ops.nonzero(x); y = x; ops.cumsum(y, 0)", False),
        ("ops.cumsum(x, 0); x = ops.nonzero(x)", False),
        ("ops.cumsum(ops.where(x > 0, x, m), 0)", False),
        ("ops.cumsum(x / x[x > 0].sum(), 0)", False),
        ("ops.cumsum(x / len(ops.nonzero(x)), 0)", False),
        ("x[x > 0] = 0; ops.cumsum(x, 0)", False),
        ("ops.cumsum(ops.scatter_nd_add(x, ops.nonzero(x), m), 0)", False),
        ("import numpy as np; ops.cumsum(np.unique(x), 0)", False),
    ],
)
def test_a_data_dependent_shape_is_followed(tmp_path, body, is_reached):
    findings = audit(tmp_path, f"def f(x, m):\n    {body}\n", device="ascend")
    warnings = [f for f in with_code(findings, "data-dependent-shape") if f.severity == "warning"]
    assert len(with_code(findings, "dynamic-shape")) == len(warnings) == is_reached
    assert all("cumsum (line" in each.message and "static" in each.message for each in warnings)


def test_a_shape_reaches_a_layer_of_pytorch_source(tmp_path):
    source = """
class Net(torch.nn.Module):
    def __init__(self):
        self.norm = torch.nn.InstanceNorm1d(3)
    def forward(self, x):
        return self.norm(x[x.sum(1) > 0]).abs()
"""
    [origin] = with_code(
        audit(tmp_path, source, "import torch", device="ascend"), "data-dependent-shape"
    )
    assert origin.line == 6 and "torch.nn.InstanceNorm1d (line 6)" in origin.message
    [harmless] = with_code(
        audit(tmp_path, source, "import torch", device="gpu"), "data-dependent-shape"
    )
    assert harmless.severity == "note"


def test_a_measurement_wins_in_both_directions_and_says_so(tmp_path):
    table = tmp_path / "probe.tsv"
    write_table(
        table, [measured("mindspore.ops.sort"), measured("mindspore.ops.abs", dynamic="no")]
    )
    works, fails = audit(tmp_path, "ops.sort(x)\nops.abs(x)", table=table, dynamic_shapes=True)
    assert (works.code, fails.code, fails.severity) == ("table-overruled", "dynamic-shape", "error")
    assert all("2.11.0" in each.message and "documented" in each.message for each in (works, fails))


def test_a_probe_table_flags_pytorch_source(tmp_path):
    table = tmp_path / "probe.tsv"
    wrong, refused = (
        measured("torch.abs", matched=3, wrong=1),
        measured("torch.cos", dtype="float16", matched=0),
    )
    write_table(table, [wrong, refused, measured("torch.cos"), measured("torch.sin")])
    findings = audit(
        tmp_path, "torch.abs(x), torch.cos(x), torch.sin(x)", "import torch\n", table=table
    )
    assert [(f.api, f.severity) for f in with_code(findings, "measured-failure")] == [
        ("torch.abs", "error"),
        ("torch.cos", "warning"),
    ]
    with pytest.raises(TorchferryError, match="measures mindspore on gpu, not mindspore on ascend"):
        audit(tmp_path, "", table=table, device="ascend")


def test_the_shipped_measurements_settle_the_cpu(tmp_path):
    works, fails = audit(
        tmp_path, "nn.ReplicationPad2d(1)\nops.einsum('i', x)", dynamic_shapes=True
    )
    assert (works.code, fails.code) == ("table-overruled", "dynamic-shape")


def test_an_unmeasured_device_is_said_to_be_so(tmp_path):
    [note] = findings_of(tmp_path, "", to="paddle", device="gpu")
    assert note.code == "device-unverified"
