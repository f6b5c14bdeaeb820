import subprocess
import sys
import zipfile

import pytest

from torchferry import TorchferryError
from torchferry.catalog import ascend, fluid, mindspore
from torchferry.catalog.importers.ascend import import_ascend
from torchferry.catalog.importers.fluid import import_fluid
from torchferry.catalog.importers.mindspore import import_mindspore
from torchferry.catalog.importers.torch_npu import import_torch_npu
from torchferry.catalog.tables import DATA, read_table, releases, shipped

MINDSPORE_PAGE = """\
[source](https://example.org/docs/blob/r9.1.0/docs/dynamic_shape_primitive.md)

| Name | GPU | Ascend | CPU |
| :--- |:--- | :--- |:---|
|[mindspore.Sort](https://example.org/mindspore.ops.Sort.html)|❌|✔️|️❌||
|[mindspore.Abs](https://example.org/mindspore.ops.Abs.html)|✔️|maybe|✔️|
"""


def block(name, marks="✔✔✘", notes=""):
    chips = ("Atlas A2 训练系列产品", "Atlas A3 训练系列产品", "Ascend 950DT")
    rows = "".join(f"| <term>{c}</term> | {m} |\n" for c, m in zip(chips, marks, strict=True))
    address = f"https://pytorch.org/docs/9.1/torch.optim.{name}.html"
    head = f"### {name}\n\n**原生文档**：[{name}]({address})"
    return f"{head}\n\n{rows}\n**限制与说明**：{notes}\n</div>\n"


def write(path, text):
    path.write_text(text, encoding="utf-8")
    return path


def test_mindspore_rows_follow_their_header_and_a_bad_one_is_reported(tmp_path):
    imported = import_mindspore([write(tmp_path / "page.md", MINDSPORE_PAGE)])
    assert imported.tables["mindspore-9.1-primitive"].rows == [
        {"api": "mindspore.ops.Sort", "ascend": "yes", "gpu": "no", "cpu": "no"}
    ]
    assert [problem[:10] for problem in imported.problems] == ["page.md:6:"]


def test_the_command_writes_a_table_and_fails_on_an_unread_row(tmp_path):
    page = write(tmp_path / "page.md", MINDSPORE_PAGE)
    command = [sys.executable, "-m", "torchferry.catalog", "--into", tmp_path, "mindspore", page]
    run = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert (run.returncode, run.stderr[:10]) == (1, "page.md:6:")
    assert read_table(tmp_path / "mindspore-9.1-primitive.tsv").about["licence"] == "Apache-2.0"


def test_ascend_blocks_rows_and_misprints(tmp_path):
    notes = (
        "\n- `self`仅支持fp16，fp32\n- Atlas A3 训练系列产品额外支持bf16"
        "\n- Ascend 950DT：不支持fp16\n- 可能回退至CPU执行"
    )
    write(
        tmp_path / "torch.md",
        block("Tensor.add", ["&#10004;", "✔", "✘"], notes)
        + block("Optimizer.step", notes="新的限制")
        + block("torch.broken", "✔?✔"),
    )
    write(
        tmp_path / "private_apis.md",
        "|torch.\\_foreach\\_x\\_|是<br>暂不支持Ascend 950DT|"
        "支持fp32<br>仅支持PyTorch 2.9.0以上版本|\n|torch.y|?|-|\n",
    )
    rendered = write(
        tmp_path / "copy.txt",
        "torch.foreach_x\t是 暂不支持Ascend 950DT\t支持fp32 仅支持PyTorch 2.9.0以上版本",
    )
    imported = import_ascend(tmp_path, None, rendered)
    catalog = ascend.Catalog(imported.tables["ascend-9.1"])
    add, private = catalog.find("torch.Tensor.add"), catalog.find("torch.foreach_x")
    assert [add.dtypes(chip)["self"] for chip in ("A2", "A3", "950DT")] == [
        ["float16", "float32"],
        ["float16", "float32", "bfloat16"],
        ["float32"],
    ]
    assert (add.runs_on("A2"), add.runs_on("950DT"), add.row["cpu_fallback"]) == (
        True,
        False,
        "sometimes",
    )
    assert (private.api, private.row["since"], private.runs_on("950DT")) == (
        "torch._foreach_x_",
        "2.9.0",
        False,
    )
    bad_row, new_note, bad_block = imported.problems
    assert (
        "torch.y" in bad_row
        and "torch.optim.Optimizer.step" in new_note
        and "torch.broken" in bad_block
    )


def test_fluid_methods_get_their_real_names(tmp_path):
    table = write(
        tmp_path / "table.txt", "torch.nn.eval\tfluid.dygraph.Layer.eval()\ntorch.abs\t?\n"
    )
    audit = write(
        tmp_path / "audit.tsv",
        "head\ntorch.nn.eval\tfluid.dygraph.Layer.eval\tdifferent_function\twhy\nstray\n",
    )
    imported = import_fluid(table, audit)
    [row] = imported.tables["fluid-1.8"].rows
    assert (row["api"], row["verdict"]) == ("torch.nn.Module.eval", "different function")
    assert [problem.split(": ")[0] for problem in imported.problems] == [
        "table.txt:2",
        "audit.tsv:3",
    ]


def test_wheel_names_come_from_all_definitions_and_stars(tmp_path):
    wheel = tmp_path / "torch_npu-9.1.0-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr(
            "torch_npu/npu/__init__.py",
            "__all__ = ['a']\nfrom os import path\nfrom .memory import *\ndef b(): pass",
        )
        archive.writestr("torch_npu/npu/memory.py", "__all__ = ['c']\nc = d = 1")
    names = {row["api"] for row in import_torch_npu(wheel).tables["torch-npu-9.1.0"].rows}
    assert {name for name in ["a", "b", "c", "d", "path"] if f"torch_npu.npu.{name}" in names} == {
        "a",
        "b",
        "c",
    }


def test_a_newer_format_is_refused(tmp_path):
    with pytest.raises(TorchferryError, match="Upgrade"):
        read_table(write(tmp_path / "new.tsv", "# format: 2\napi\n"))


def test_every_shipped_table_names_its_source_and_licence():
    assert all(
        {"source", "licence"} <= shipped(path.stem).about.keys() for path in DATA.glob("*.tsv")
    )


def test_no_row_of_the_vendors_tables_is_lost():
    entries = ascend.catalog().entries.values()
    # Four private names are on the public pages too.
    assert (sum(entry.private for entry in entries), len(entries)) == (37, 3249 + 37 - 4)
    assert (
        {entry.api for entry in entries if entry.row["note"]}
        <= ascend.limits().keys()
        <= ascend.catalog().entries.keys()
    )
    assert sum(map(len, fluid.published().values())) == 345
    assert [len(table.rows) for table in releases("mindspore")] == [233, 54, 239, 55, 212]
    assert mindspore.dynamic_shapes("mindspore.ops.reverse")  # Only the first release lists it.
