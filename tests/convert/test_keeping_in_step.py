"""A port that is edited by hand, while its source goes on changing."""

import errno
import json
import os

import pytest
from porting import write_tree

import torchferry
from torchferry.rewrite import output

TEXT = "import torch\n\nFIRST = 1\n\n\ndef f(x):\n    return torch.cat(x)\n\n\nLAST = 1\n"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def convert(tmp_path, out):
    def run(files, **options):
        source = write_tree(tmp_path / "in", files)
        result = torchferry.convert(source, to="paddle", output=out, **options)
        return [(each.code, each.severity, each.line) for each in result.findings]

    return run


def edit(file, old, new):
    assert old in file.read_bytes()
    file.write_bytes(file.read_bytes().replace(old, new))


@pytest.mark.parametrize("name", ["a.py", "settings.yaml"])
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("gbk", "\r\n")])
def test_edits_on_both_sides_merge_again_and_again(convert, out, name, encoding, newline):
    def version(number):
        text = f"# coding: {encoding}\n# 注释\n" + TEXT.replace("FIRST = 1", f"FIRST = {number}")
        return {name: text.replace("\n", newline).encode(encoding)}

    convert(version(1))
    fresh = (out / name).read_bytes()
    edit(out / name, b"LAST = 1", b"LAST = 9")
    for number in (2, 3):
        assert convert(version(number)) == [("edited-output", "note", 1)]
        expected = fresh.replace(b"FIRST = 1", b"FIRST = %d" % number)
        assert (out / name).read_bytes() == expected.replace(b"LAST = 1", b"LAST = 9")


def test_a_conflict_holds_both_sides_until_it_is_resolved(convert, out):
    convert({"a.py": TEXT})
    edit(out / "a.py", b"LAST = 1", b"LAST = 'port'")
    changed = TEXT.replace("LAST = 1", "LAST = 'source'")
    later = changed.replace("FIRST = 1", "FIRST = 2")
    conflict = b"<<<<<<< port\nLAST = 'port'\n=======\nLAST = 'source'\n>>>>>>> source\n"
    for text in (changed, changed, later):
        assert convert({"a.py": text}) == [("merge-conflict", "error", 10)]
    edit(out / "a.py", conflict, b"LAST = 'both'\n")
    assert convert({}) == [("edited-output", "note", 1)]
    assert "FIRST = 2" in (out / "a.py").read_text() and "'both'" in (out / "a.py").read_text()


def test_without_a_base_an_edit_is_kept_and_other_files_gain_one(convert, out):
    convert({"a.py": TEXT, "b.py": TEXT})
    manifest = json.loads((out / "torchferry.json").read_text())
    released = {key: manifest[key] for key in ("target", "support", "chip", "files")}
    (out / "torchferry.json").write_text(json.dumps({"version": 1, **released}))
    edit(out / "a.py", b"LAST = 1", b"LAST = 9")
    mine = (out / "a.py").read_bytes()
    assert convert({"a.py": "NEW = 1\n" + TEXT}) == [("edited-output", "error", 1)]
    edit(out / "b.py", b"LAST = 1", b"LAST = 9")
    convert({"b.py": "NEW = 1\n" + TEXT})
    assert (out / "a.py").read_bytes() == mine
    assert (out / "b.py").read_bytes() == b"NEW = 1\n" + mine


def test_a_binary_file_is_never_merged(convert, out):
    convert({"weights": b"\0a\n\n\n\nb\n"})
    edit(out / "weights", b"a", b"A")
    assert convert({"weights": b"\0a\n\n\n\nB\n"}) == [("edited-output", "error", 1)]
    assert (out / "weights").read_bytes() == b"\0A\n\n\n\nb\n"


@pytest.mark.parametrize("is_first_run", [True, False])
def test_a_failed_write_of_the_manifest_blames_nobody(convert, out, monkeypatch, is_first_run):
    def full_disk(old, new, replace=os.replace):
        if new.name == "torchferry.json":
            raise OSError(errno.ENOSPC, "No space")
        replace(old, new)

    if not is_first_run:
        convert({"a.py": TEXT})
    with monkeypatch.context() as patch, pytest.raises(torchferry.TorchferryError):
        patch.setattr(output.os, "replace", full_disk)
        convert({"a.py": TEXT + "x = 1\n", "gone.py": TEXT})
    (out.parent / "in/gone.py").unlink()
    assert convert({"a.py": TEXT + "x = 2\n"}) == []
    assert (out / "a.py").read_text().endswith("x = 2\n")
    assert sorted(file.name for file in out.iterdir()) == ["a.py", "ferry", "torchferry.json"]


def test_ignored_data_is_linked_unless_the_user_has_copied_it(convert, out):
    convert({"data/x.csv": "1", "mine/x.csv": "1"})
    write_tree(out, {"mine/y.csv": "2"})
    files = {".gitignore": "data/\nmine/\nbuild/\n", "build/x.o": ""}
    assert convert(files) == [("not-copied", "note", 1)] * 3
    assert os.readlink(out / "data") == "../in/data"
    assert (out / "mine/y.csv").exists() and not (out / "build").exists()
