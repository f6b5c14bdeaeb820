"""`torchferry run`: the project runs on the target, from its own folder."""

import os
import signal
import subprocess
import sys

import pytest
from porting import write_tree

from torchferry.rewrite.file import FileConverter
from torchferry.running.snapshot import current_snapshot
from torchferry.settings import Options

FILES = {
    "pyproject.toml": '[tool.torchferry]\nto = "paddle"\n',
    "data.txt": "beside the source",
    "net/__init__.py": "",
    "net/model.py": """\
        import sys, torch
        from torch import (
            nn,
        )

        def pieces():
            return len(torch.ones(6, dtype=torch.int64).split(2))

        def fail():
            raise KeyError(torch.ones(2).max(0).values.item())
    """,
    "main.py": """\
        import os, sys
        import torch
        from net import model

        print(type(torch.ones(1)).__module__, model.pieces(), sys.argv, input(), sep="|")
        print(open(os.path.join(os.path.dirname(__file__), "data.txt")).read())
        model.fail()
    """,
    "test_net.py": """\
        import torch
        from net.model import pieces

        def test_on_the_target():
            assert pieces() == 3 and type(torch.ones(1)).__module__ == "paddle"

        def test_that_fails():
            assert len(torch.ones(4).split(2)) == 5
    """,
    # These are converted, and start no framework.
    "parent.py": """\
        import multiprocessing, subprocess, sys
        def name():
            import torch
        def report():
            print(name.__code__.co_names, flush=True)
        if __name__ == "__main__" and sys.argv[1:]:
            report()
        elif __name__ == "__main__":
            subprocess.run([sys.executable, "-u", __file__, "again"], check=True)
            child = multiprocessing.get_context("spawn").Process(target=report)
            child.start()
            child.join()
            sys.exit(7)
    """,
    "waits.py": """\
        import importlib.util, sys
        print(importlib.util.find_spec("torch"), flush=True)
        sys.stdin.read()
    """,
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return write_tree(tmp_path_factory.mktemp("project"), FILES)


@pytest.fixture(scope="module")
def start(project, tmp_path_factory):
    environment = os.environ | {"TORCHFERRY_CACHE": str(tmp_path_factory.mktemp("cache"))}
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)

    def run(*words):
        command = [sys.executable, "-m", "torchferry", "run", *words]
        return subprocess.Popen(command, cwd=project, env=environment, text=True, **pipes)

    return run


def test_a_script_has_its_arguments_streams_files_and_own_lines(start, project):
    process = start("main.py", "--to", "-m", "x")
    out, errors = process.communicate("typed\n")
    assert out == "paddle|3|['main.py', '--to', '-m', 'x']|typed\nbeside the source\n"
    assert process.returncode == 1
    assert errors.partition("Traceback (most recent call last):\n")[2].splitlines() == [
        f'  File "{project}/main.py", line 7, in <module>',
        "    model.fail()",
        f'  File "{project}/net/model.py", line 10, in fail',
        "    raise KeyError(torch.ones(2).max(0).values.item())",
        "KeyError: 1.0",
    ]
    assert not list(project.rglob("model*.pyc"))


def test_pytest_runs_the_projects_tests_on_the_target(start, project):
    out, _ = start("-m", "pytest", "-q", "--tb=short").communicate()
    assert "test_net.py:8: in test_that_fails" in out and "assert 2 == 5" in out, out
    assert "1 failed, 1 passed" in out
    assert not list(project.rglob("test_net*.pyc"))


def test_subprocesses_run_converted_code_and_the_status_is_the_programs(start):
    process = start("parent.py")
    assert process.communicate()[0] == "('ferry',)\n" * 2
    assert process.returncode == 7


def test_pytorch_is_hidden_and_signals_reach_the_program(start):
    with start("waits.py") as process:
        assert process.stdout.readline() == "None\n"
        process.terminate()
        assert process.wait() == -signal.SIGTERM


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["nowhere.py"], "is not a file"),
        (["--python", "nowhere", "main.py"], "is not a program"),
        (["--exclude", "main.py", "main.py"], "is excluded"),
    ],
)
def test_a_mistake_exits_2_with_its_cause(start, words, cause):
    process = start(*words)
    assert cause in process.communicate()[1] and process.returncode == 2


def test_only_what_changed_is_converted_again(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHFERRY_CACHE", str(tmp_path / "cache"))
    converted, convert = [], FileConverter.python
    monkeypatch.setattr(
        FileConverter, "python", lambda self, raw: converted.append(self.path) or convert(self, raw)
    )

    def after(files):
        converted.clear()
        root = write_tree(tmp_path / "project", files)
        current_snapshot(root, Options("paddle"), root)
        return converted

    files = {"a.py": "import torch\n", "common.py": "from torch import nn\n"}
    assert len(after(files | {"user.py": "from common import nn\nnn.Nope\n"})) == 3
    assert after({"notes.txt": "new"}) == []
    assert after({"a.py": "import torch\nx = 1\n"}) == ["a.py"]
    assert after({"common.py": "from torch import optim as nn\n"}) == ["common.py", "user.py"]
