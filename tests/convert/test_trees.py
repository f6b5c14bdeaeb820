"""Whole trees, tidy and untidy."""

import errno
import hashlib
import json
import os
import tempfile
from pathlib import Path

import pytest
from porting import write_tree

import torchferry
from torchferry import TorchferryError
from torchferry.manifest import read_manifest
from torchferry.rewrite import job, output
from torchferry.scan import source, tree

MODEL = "import torch\n\ndef f(x):\n    return '中文', torch.cat(x)  # 注释\n"
NOBODY = 65534
HELPER = "def halves(x):\n    return x.split(2)\n"


@pytest.fixture
def src(tmp_path):
    (tmp_path / "src").mkdir()
    return tmp_path / "src"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def convert(src, out):
    def run(files=None, **options):
        return torchferry.convert(write_tree(src, files or {}), to="paddle", output=out, **options)

    return run


def codes(result):
    return [(finding.path, finding.code, finding.severity) for finding in result.findings]


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.mark.parametrize(
    "spell",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: b"# -*- coding: gbk -*-\n" + text.encode("gbk"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace("def f(x):\n", "def f(x):\r\n").encode(),
        lambda text: text.replace("    ", "\t").encode(),
        lambda text: text.replace("\n\n", "\n\f\n# \u2028 \x1c\n").encode(),
        lambda text: text.rstrip().encode(),
    ],
    ids=["bom", "gbk", "crlf", "cr", "mixed", "tabs", "form feed", "no last newline"],
)
def test_the_spelling_of_a_file_survives(convert, out, spell):
    result = convert({"clean.py": MODEL, "模 型.py": spell(MODEL)})
    assert result.findings == ()
    assert (out / "模 型.py").read_bytes() == spell((out / "clean.py").read_text())


def test_an_extension_in_capitals_is_still_code(convert):
    assert convert({"MODEL.PY": MODEL}).changed == ("MODEL.PY",)


def test_gbk_without_a_coding_line_is_converted_and_reported(convert, out):
    result = convert({"a.py": MODEL, "b.py": MODEL.encode("gbk")})
    assert codes(result) == [("b.py", "encoding", "warning")]
    assert (out / "b.py").read_text("gbk") == (out / "a.py").read_text()


@pytest.mark.parametrize(
    ("content", "code", "words"),
    [
        (b"import torch\nprint 'x'\n", "syntax-error", "Python 2"),
        (b"import torch\nx = a ?? b\n", "syntax-error", "newer"),
        (b"import torch\n\0\n", "syntax-error", "null"),
        ("import torch\n".encode("utf-16"), "encoding", "UTF-16"),
        (b"# coding: nope\nimport torch\n", "encoding", "nope"),
        (b"import torch\n'\xff\xff'\n", "encoding", "not valid"),
        (b"import torch\nx = " + b"(" * 500 + b")" * 500, "too-large", "nested"),
        (b"import torch\nx = " + b"-" * 100_000 + b"1", "too-large", "nested"),
        (b"import torch\n" + b"x = 1\n" * (source.MAX_BYTES // 6), "too-large", "2 MB"),
        (b"import torch\nx = " + b"1," * source.MAX_MARKS, "too-large", "commas"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_and_copied_and_the_rest_converts(convert, out, content, code, words):
    result = convert({"bad.py": content, "empty.py": "", "good.py": MODEL})
    assert codes(result) == [("bad.py", code, "error")]
    assert words in result.findings[0].message
    assert (out / "bad.py").read_bytes() == content
    assert (out / "empty.py").read_bytes() == b""
    assert result.changed == ("good.py",)


def test_long_chains_convert(convert, out):
    aliases = "".join(f"v{i + 1} = v{i} + v{i}\n" for i in range(500))
    text = (
        f"import torch\nv0 = 1\n{aliases}v500 += 1\ny = x{'.chunk(1)' * 90} + {'x.shape + ' * 500}1"
    )
    assert convert({"deep.py": text}).findings == ()
    assert (out / "deep.py").read_text().count("ferry.on(") == 590


def test_tensors_are_followed_through_imports(convert):
    result = convert(
        {
            "pkg/__init__.py": "",
            "pkg/model.py": "import torch\nfrom .helper import halves\n",
            "pkg/helper.py": HELPER,
            "run.py": "from pkg import model\nimport plots\nmodel.f().split(2)\n",
            "plots.py": HELPER,
            "apart.py": HELPER + '"""\nimport torch\n"""\n',
            "marked.py": "# torchferry: tensors\n" + HELPER,
        }
    )
    assert result.changed == ("marked.py", "pkg/helper.py", "pkg/model.py", "plots.py", "run.py")
    assert codes(result) == [("apart.py", "untraced-tensors", "warning")]


def test_a_project_without_pytorch_is_copied_exactly(convert, src, out):
    assert convert({"a.py": "import b\n" + HELPER, "b.py": HELPER, "data.bin": b"\0\xff"}).ok
    copied = contents(out)
    del copied["torchferry.json"]
    assert copied == contents(src)


def test_findings_follow_re_exports(convert):
    result = convert(
        {
            "common.py": "from torch import nn, cuda\nclass cuda: ...\n",
            "middle.py": "from common import *\n",
            "user.py": "from middle import *\nfrom common import nn as n\nnn.No\nn.No\ncuda.no\n",
        }
    )
    assert [(f.path, f.line, f.api) for f in result.findings] == [
        ("user.py", 3, "torch.nn.No"),
        ("user.py", 4, "torch.nn.No"),
    ]


def test_the_projects_own_copy_of_a_library_is_no_finding(convert):
    files = {"timm/__init__.py": "", "timm/torchvision.py": "", "a.py": "import timm, torchvision"}
    assert [finding.api for finding in convert(files).findings] == ["torchvision"]


def test_an_extension_is_a_finding(convert):
    result = convert({"op.cu": "#include <torch/extension.h>\n", "plain.cpp": "#include <vector>"})
    assert codes(result) == [("op.cu", "native-extension", "error")]


def test_tool_folders_and_environments_are_left_out_and_ignored_folders_linked(convert, out):
    bad = "import torchvision\n"
    result = convert(
        {
            ".git/hook.py": bad,
            "env/pyvenv.cfg": "",
            "env/lib/a.py": bad,
            ".gitignore": "runs/\n_version.py\n!\n",
            "sub/runs/a.py": bad,
            "vendor/a.py": bad,
            "_version.py": "",
        },
        exclude=["vendor"],
    )
    assert codes(result) == [("env", "not-copied", "note"), ("sub/runs", "not-copied", "note")]
    assert set(contents(out)) == {".gitignore", "_version.py", "torchferry.json"}
    assert os.readlink(out / "sub/runs") == "../../src/sub/runs"


def test_links_pipes_and_modes(convert, src, out, tmp_path):
    write_tree(
        tmp_path, {"src/a/model.py": MODEL, "src/run": "#!/usr/bin/python3\n" + MODEL, "far/x": "1"}
    )
    (src / "run").chmod(0o755)
    (src / "empty").mkdir()
    os.mkfifo(src / "pipe.py")
    links = {"a/up": "..", "loop": "loop", "twin.py": "a/model.py", "far": tmp_path / "far"}
    for name, to in links.items():
        (src / name).symlink_to(to)
    result = convert()
    assert [finding.path for finding in result.findings] == ["far", "loop", "pipe.py"]
    assert result.changed == ("a/model.py", "run", "twin.py")
    assert (out / "a/up").resolve() == out
    assert os.readlink(out / "far") == "../far"
    assert os.access(out / "run", os.X_OK)
    assert (out / "empty").is_dir()
    assert convert().findings == result.findings


def test_unreadable_files_and_folders():
    user = os.geteuid()
    with tempfile.TemporaryDirectory() as folder:
        src = write_tree(Path(folder), {"a.py": MODEL, "b.py": MODEL, "c/d.py": MODEL})
        assert torchferry.check(src, to="paddle").ok
        src.chmod(0o755)
        for name in ("a.py", "c"):
            (src / name).chmod(0)
        os.seteuid(user or NOBODY)  # Root can read everything.
        try:
            result = torchferry.check(src, to="paddle")
        finally:
            os.seteuid(user)
    assert codes(result) == [("a.py", "unreadable", "error"), ("c", "unreadable", "error")]
    assert result.changed == ("b.py",)


def test_large_data_is_linked(convert, src, out):
    with open(src / "big.bin", "wb") as stream:
        stream.truncate(tree.MAX_COPIED_BYTES + 1)
    assert codes(convert()) == [("big.bin", "not-copied", "note")]
    assert (out / "big.bin").resolve() == src / "big.bin"


def test_output_may_not_hold_the_input_or_be_a_part_of_it(src):
    write_tree(src, {"a.py": MODEL, "sub/b.py": MODEL})
    for given, folder in [(src, src), (src, src.parent), (src / "a.py", src), (src, src / "sub")]:
        with pytest.raises(TorchferryError, match="input"):
            torchferry.convert(given, to="paddle", output=folder, force=True)


def test_output_inside_the_input_is_not_scanned_and_two_runs_agree(src):
    write_tree(src, {"a.py": MODEL})
    runs = [torchferry.convert(src, to="paddle", output=src / "port") for _ in range(2)]
    assert runs[0] == runs[1]
    assert not (src / "port/port").exists()


def test_manifest_lists_every_file_with_its_digest(convert, out):
    convert({"a.py": MODEL})
    manifest, files = read_manifest(out), contents(out)
    del files["torchferry.json"]
    assert (manifest.target, manifest.support) == ("paddle", "ferry")
    assert manifest.files == {
        path: hashlib.sha256(data).hexdigest() for path, data in files.items()
    }
    assert {path.name for path in (out / "ferry/_targets").iterdir()} == {"__init__.py", "paddle"}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"version": 3}', "newer"),
        ("[", "damaged"),
        ('{"version": 1, "target": "paddle", "support": null, "files": {"../a": ""}}', "damaged"),
    ],
)
def test_a_bad_manifest_is_refused(convert, out, text, words):
    write_tree(out, {"torchferry.json": text})
    with pytest.raises(TorchferryError, match=words):
        convert({"a.py": MODEL})


def test_a_second_run_updates_and_removes_but_keeps_the_users_edits(convert, src, out):
    convert(dict.fromkeys(["edited.py", "gone.py", "updated.py"], MODEL))
    (out / "edited.py").write_text("mine")
    (src / "gone.py").unlink()
    for _ in range(2):
        assert codes(convert({"updated.py": "new = 1\n"})) == [
            ("edited.py", "edited-output", "note")
        ]
    assert (out / "edited.py").read_text() == "mine"
    assert (out / "updated.py").read_text() == "new = 1\n"
    assert not (out / "gone.py").exists()
    assert convert(force=True).ok
    assert "ferry.cat" in (out / "edited.py").read_text()


@pytest.mark.parametrize(
    ("failure", "raised"),
    [
        (KeyboardInterrupt(), KeyboardInterrupt),
        (OSError(errno.ENOSPC, "No space"), TorchferryError),
    ],
)
def test_an_interruption_leaves_no_half_written_file(convert, out, monkeypatch, failure, raised):
    def fail_midway(content):
        yield content if isinstance(content, bytes) else b"half"
        if not isinstance(content, bytes):
            raise failure

    with monkeypatch.context() as patch, pytest.raises(raised):
        patch.setattr(output, "_chunks", fail_midway)
        convert({"a.py": MODEL, "b.txt": "whole"})
    assert set(contents(out)) == {"a.py", "torchferry.json"}
    assert convert({"a.py": MODEL + "x = 1\n"}).ok


def test_several_cores_give_the_same_bytes_as_one_and_check_agrees(convert, src, out, monkeypatch):
    first = convert({f"m{i}.py": MODEL + f"torch.no{i}\n" for i in range(9)})
    monkeypatch.setattr(job, "_PARALLEL_BYTES", 1)
    again = out.with_name("again")
    assert torchferry.convert(src, to="paddle", output=again) == first
    assert contents(again) == contents(out)
    assert torchferry.check(src, to="paddle") == first


def test_a_notebook_is_converted_cell_by_cell(convert, out):
    texts = [
        "%matplotlib inline\n!pip install \\\n  torch\nimport torch",
        "%%bash\necho (",
        "%%time\nif x:\n    files = !ls\ny = (7\n  % 2)\ntorch.cat(x)",
        "def broken(:",
        "x = 1\ntorch.nope(x.shape)",
    ]
    cells = [{"cell_type": "markdown", "source": ["torch.cat 中文"]}]
    cells += [{"cell_type": "code", "source": t.splitlines(True), "outputs": []} for t in texts]
    notebook = json.dumps({"cells": cells, "nbformat": 4}, indent=1, ensure_ascii=False) + "\n"
    result = convert({"notes/a.ipynb": notebook.encode(), "b.ipynb": "{"})
    assert [(f.cell, f.line, f.code) for f in result.findings] == [
        (0, 1, "syntax-error"),
        (2, 3, "notebook-magic"),
        (5, 1, "syntax-error"),
        (6, 2, "unsupported-api"),
    ]
    written = (out / "notes/a.ipynb").read_text()
    ported = ["".join(cell["source"]) for cell in json.loads(written)["cells"]]
    header = 'import runpy; runpy.run_path("../ferry/locate.py")\nimport ferry'
    assert ported[1] == texts[0].replace("import torch", header)
    assert ported[3] == texts[2].replace("torch", "ferry")
    assert (ported[2], ported[4]) == (texts[1], texts[3])
    assert written.startswith(notebook[: notebook.index("%matplotlib")])
