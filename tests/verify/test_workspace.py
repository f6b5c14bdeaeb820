"""What a script finds in its scratch copy."""

import pytest

from torchferry import TorchferryError
from torchferry.verification import workspace
from torchferry.verification.workspace import Workspace


@pytest.fixture
def project(tmp_path):
    files = {
        "src/train.py": "original",
        "src/deleted.py": "original",
        "src/data/corpus.txt": "words",
        "src/.git/HEAD": "",
        "src/env/pyvenv.cfg": "",
        "src/out/train.py": "port",
        "beside/labels.txt": "labels",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "scratch").mkdir()
    return Workspace(tmp_path / "scratch", tmp_path / "src", tmp_path / "src/out", [])


def listing(root):
    return sorted(path.relative_to(root).as_posix() for path in root.rglob("*") if path.is_file())


def test_port_gets_the_originals_data_but_none_of_its_code(project):
    original, port = (project.make(is_port, [])[0] for is_port in (False, True))
    assert listing(original) == ["data/corpus.txt", "deleted.py", "train.py"]
    assert listing(port) == ["data/corpus.txt", "train.py"]
    assert (port / "train.py").read_text() == "port"
    assert (port / "../beside/labels.txt").read_text() == "labels"


def test_links_are_copied_and_loops_end(project, tmp_path):
    (project.source / "results").symlink_to(tmp_path / "beside")
    (project.source / "data/loop").symlink_to(project.source)
    root, _ = project.make(False, [])
    (root / "results/labels.txt").write_text("changed")
    assert (tmp_path / "beside/labels.txt").read_text() == "labels"


def test_paths_in_arguments_lead_to_private_copies(project, tmp_path):
    unchanged = ["--lr=0.1", "data", "/dev/null", "/no/such/thing"]
    paths = [f"--data={project.source}/data", f"{tmp_path}/beside", "../beside/labels"]
    root, arguments = project.make(False, unchanged + paths)
    *same, inside, outside, stem = arguments
    assert (same, inside) == (unchanged, f"--data={root}/data")
    assert outside.startswith(str(project.scratch))
    assert stem == f"{outside}/labels"
    assert listing(root / outside) == ["labels.txt"]


def test_large_data_is_refused_until_it_is_linked(project, monkeypatch):
    monkeypatch.setattr(workspace, "MAX_BYTES", 100)
    (project.source / "data/big.bin").write_bytes(bytes(200))
    with pytest.raises(TorchferryError, match="big.bin.*--link"):
        project.make(False, [])
    project.linked = [project.source / "data"]
    assert (project.make(True, [])[0] / "data").readlink() == project.source / "data"
