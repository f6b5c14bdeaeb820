import compileall
import shutil
from pathlib import Path

import pytest

import torchferry
from torchferry.verification.servers import standing

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def servers():
    """Importing a framework takes seconds, so runs are forked from processes that have done so."""
    with standing("paddle"):
        yield


@pytest.fixture(scope="session")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("verify") / "源 code"
    folder.mkdir()
    for name in ("models.py", "scripts.py"):
        shutil.copy(HERE / name, folder)
    return folder


@pytest.fixture(scope="session")
def planted(source, servers):
    """Gives the port of `source` to a target, with its faults turned on."""

    def port(target):
        folder = source.with_name(f"端口 {target}")
        if not folder.exists():
            torchferry.convert(source, to=target, output=folder)
            for file in folder.glob("*.py"):
                file.write_text(file.read_text().replace("PLANTED = False", "PLANTED = True"))
            compileall.compile_dir(folder / "ferry", quiet=2)
        return folder

    return port


@pytest.fixture(scope="session")
def line_of():
    """Gives the number of the line that ends with a comment."""

    def find(file, comment):
        lines = file.read_text().splitlines()
        return next(n for n, line in enumerate(lines, 1) if line.endswith(f"  # {comment}"))

    return find
