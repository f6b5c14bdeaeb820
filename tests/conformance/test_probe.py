from dataclasses import replace
from importlib.util import find_spec

import pytest
from click.testing import CliRunner

import torchferry
from torchferry.catalog.measured import Measurement, read_table, shipped_tables, write_table
from torchferry.cli import main

ROW = Measurement("torch.sin", "paddle", "0.0", "cpu", "float32", 3, 2, 0, 0, 1, "", "a\tb")


def needs(target):
    return pytest.mark.skipif(not find_spec(target), reason=f"{target} is not installed")


def run(*arguments):
    return CliRunner().invoke(main, ["probe", *map(str, arguments)])


def test_a_table_reads_back(tmp_path):
    write_table(tmp_path / "t.tsv", [ROW, replace(ROW, name="torch.sinh")])
    assert read_table(tmp_path / "t.tsv", "torch.sin") == [replace(ROW, reason="a b")]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format 1", "format 2", "Upgrade torchferry"),
        ("# torchferry", "# other", "is not a table"),
        ("\t3\t", "\tmany\t", "t.tsv:3: expected the columns"),
        ("\t3\t", "\t4\t", "do not add up"),
    ],
)
def test_a_bad_table_is_refused(tmp_path, old, new, message):
    path = tmp_path / "t.tsv"
    write_table(path, [ROW])
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(torchferry.TorchferryError, match=message):
        read_table(path)


def test_shipped_tables_are_named_for_what_they_hold():
    assert shipped_tables()
    for path in shipped_tables():
        assert {f"{r.target}-{r.version}-{r.device}" for r in read_table(path)} == {path.stem}


@needs("paddle")
def test_an_interrupted_probe_resumes(tmp_path):
    table = tmp_path / "t.tsv"
    options = {"to": "paddle", "output": table, "only": ["torch.cos", "torch.sin"], "jobs": 1}

    def interrupt(stage, done, total):
        if stage.startswith("Running"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        torchferry.probe(**options, dtypes=["float32"], progress=interrupt)
    (first,) = read_table(table)
    write_table(table, [replace(first, reason="kept")])

    rows = torchferry.probe(**options, dtypes=["float32"], resume=True)
    assert rows == read_table(table)
    assert sorted(row.reason for row in rows) == ["", "kept"]
    assert {(row.verdict, row.dynamic_shapes) for row in rows} == {("match", "yes")}
    assert "| `torch.sin` | ✔️ | ✔️ |" in table.with_suffix(".md").read_text("utf-8")


@needs("paddle")
def test_another_versions_table_is_left_alone(tmp_path):
    write_table(tmp_path / "t.tsv", [ROW])
    before = (tmp_path / "t.tsv").read_bytes()
    result = run("--to", "paddle", "-o", tmp_path / "t.tsv", "--only", "torch.sin")
    assert result.exit_code == 2
    assert "holds measurements of paddle 0.0 cpu" in result.stderr
    assert (tmp_path / "t.tsv").read_bytes() == before


@needs("mindspore")
def test_native_calls(tmp_path):
    names = ["ops.einsum", "ops.scatter_nd_mul", "nn.Conv2d", "ops.bitwise_and"]
    only = [word for name in names for word in ("--only", name)]
    table = tmp_path / "t.tsv"
    result = run("--to=mindspore", "--set=native", "--dtype=float32", "-j1", "-o", table, *only)
    assert result.exit_code == 0, result.output
    assert [(row.name, row.verdict, row.dynamic_shapes) for row in read_table(table)] == [
        ("mindspore.nn.Conv2d", "match", "yes"),
        ("mindspore.ops.bitwise_and", "match", "yes"),
        ("mindspore.ops.einsum", "crash", "no"),
        ("mindspore.ops.scatter_nd_mul", "match", "yes"),
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--dtype", "float33"], "no dtype 'float33'"),
        (["--set", "core", "--only", "torch.sinn"], "Did you mean"),
        (["--set", "native"], "Use --to mindspore"),
        (["--set", "core", "--python", "absent/python"], "cannot run"),
        (["-o", "notes.txt"], "is not a table"),
        (["--markdown", "notes.txt"], "probe did not write it"),
        (["-o", "t.md"], "cannot both be"),
    ],
)
def test_bad_input_changes_nothing(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    result = run("--to", "paddle", *arguments)
    assert result.exit_code == 2
    assert message in result.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"notes.txt": "mine"}


@pytest.mark.parametrize(
    "target", [pytest.param(t, marks=needs(t)) for t in ("paddle", "mindspore")]
)
def test_an_absent_device_is_not_measured_on_the_cpu(tmp_path, target):
    table = tmp_path / "t.tsv"
    result = run("--to", target, "--device=ascend", "--set=core", "--only=torch.sin", "-o", table)
    assert result.exit_code == 2
    assert "has the device" in result.stderr
    assert not table.exists()
