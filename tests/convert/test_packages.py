"""A port is ordinary Python: pip installs it, it runs from a zip, and linters accept it."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from porting import write_tree

import torchferry

ROOT = Path(__file__).parents[2]
MODEL = """
    import torch
    import torch.nn.functional as F
    from torch import nn
    from torch.nn.utils.weight_norm import weight_norm

    class Net(nn.Module):
        def forward(self, x):
            return F.relu(x).max(0).values

    def answer():
        assert callable(nn.utils.weight_norm) and weight_norm is nn.utils.weight_norm
        return Net()(torch.arange(3.0)).item()

    def runtime():
        return nn.Module

    if __name__ == "__main__":
        print(answer())
"""
SAMPLER = "import torch\ndef mean():\n    return torch.distributions.Normal(5.0, 1.0).mean.item()\n"
# Starts Paddle once, and runs each program in a fork of that process.
FORKS = """
import json, os, sys, traceback
import paddle
sys.modules["torch"] = None
del sys.path[0]
for name, code in json.load(sys.stdin).items():
    print("\\n@", name, flush=True)
    if not os.fork():
        try:
            exec(code, {"sys": sys})
        except BaseException:
            print(traceback.format_exc())
        sys.stdout.flush()
        os._exit(0)
    os.wait()
"""
RUN = "import runpy; sys.path.insert(0, '{0}'); runpy.run_path('{0}/{1}', run_name='__main__')"
PROGRAMS = {
    "installed by pip": (
        "sys.path.append('site'); import net.model as m; print(m.answer())",
        "2.0",
    ),
    "a zip of a package": (
        "sys.path.append('a.zip'); import net.model as m; print(m.answer())",
        "2.0",
    ),
    "a zip of scripts": ("sys.path.append('b.zip'); import model; print(model.answer())", "2.0"),
    "a zip of a port that is itself a package": (
        "sys.path.append('c.zip'); import whole.model as m; print(m.answer())",
        "2.0",
    ),
    "a package's module as a script": (RUN.format("package/src/net", "model.py"), "2.0"),
    "a loose script, and then the package": (
        RUN.format("package/tools", "show.py"),
        "True",
    ),
    "a whole model is saved and loaded": (
        "sys.path.append('site'); import io, net.model as m, net._ferry as f; b = io.BytesIO();"
        " f.save(m.Net(), b); b.seek(0); print(type(f.load(b, weights_only=False)) is m.Net)",
        "True",
    ),
    "two ports share a runtime, and each brings its namespaces": (
        "sys.path += ['site', 'sampler']; import net.model as m, sampling, ferry;"
        " print(sampling.mean(), m.runtime() is ferry.nn.Module)",
        "5.0 True",
    ),
    "a package after a port of scripts": (
        "sys.path += ['site', 'flat']; import model, net.model as m;"
        " print(m.runtime() is model.runtime())",
        "True",
    ),
    "a port for another target": (
        "sys.path += ['flat', 'other']; import model, sampling",
        "ImportError: one process cannot hold two different runtimes",
    ),
    "a package for another target": (
        "sys.path += ['flat', 'other_package/src']; import model, net.model",
        "ImportError: one process cannot hold two different runtimes",
    ),
    "a namespace that was left out": (
        "sys.path += ['flat']; import ferry; ferry.distributions",
        "Run `torchferry convert` again",
    ),
    "every module of a pruned runtime": (
        "sys.path += ['flat']; import ferry, importlib, pkgutil\n"
        "for each in pkgutil.walk_packages(ferry.__path__, 'ferry.'):\n"
        "    'tensorboard' in each.name or importlib.import_module(each.name)\n"
        "print('imported')",
        "imported",
    ),
    "the installed runtime": (RUN.format("thin/src/net", "model.py"), "2.0"),
    "the installed runtime of another version": (
        "import torchferry; torchferry.__version__ = '9'\n"
        "sys.path += ['thin/src']; import net.model",
        f"needs torchferry {torchferry.__version__}, and 9 is installed",
    ),
    "a released port's edited script": (
        RUN.format("released/tools", "edited.py"),
        "[3.0, 2.0] 5.0",
    ),
    "a released package's edited script": (
        RUN.format("released_package/tools", "edited.py"),
        "[3.0, 2.0] 5.0",
    ),
}
SHOW = """
    import torch, sys
    sys.path.append("package/src")
    from net.model import runtime
    print(runtime() is torch.nn.Module)
"""
BY_HAND = "print(total.tolist(), ferry.distributions.Normal(5.0, 1.0).mean.item())\n"
PYPROJECT = '[project]\nname = "net"\nversion = "1"\n'


def convert_released(folder, name, extra):
    """Starts from what torchferry 0.1.0 wrote, less most of its runtime, and edits one file."""
    source, port = folder / f"{name}_source", folder / name
    files = json.loads(Path(__file__).with_name("released_port.json").read_bytes())
    write_tree(folder / "unpacked", {path: text.encode() for path, text in files.items()})
    shutil.move(folder / "unpacked/source", source)
    shutil.move(folder / "unpacked/port", port)
    script = port / "tools/edited.py"
    edited = script.read_text() + BY_HAND
    assert all(
        old in edited for old in ("../ferry/locate.py", "ferry.on", "ferry.iadd", "ferry.slot")
    )
    script.write_text(edited)
    result = torchferry.convert(write_tree(source, extra), to="paddle", output=port)
    assert script.read_text() == edited
    assert [(each.path, each.code) for each in result.findings] == [
        ("tools/edited.py", "edited-output")
    ]


@pytest.fixture(scope="module")
def printed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ports")
    package = {"pyproject.toml": PYPROJECT, "src/net/__init__.py": "", "src/net/model.py": MODEL}
    for name, files, options in [
        ("package", package | {"tools/show.py": SHOW}, {}),
        ("thin", package, {"runtime": "installed"}),
        ("other_package", package, {"to": "mindspore"}),
        ("flat", {"model.py": MODEL}, {}),
        ("parent/whole", {"__init__.py": "", "model.py": MODEL}, {}),
        ("sampler", {"sampling.py": SAMPLER}, {}),
        ("other", {"sampling.py": SAMPLER}, {"to": "mindspore"}),
    ]:
        source = write_tree(folder / "sources" / name, files)
        torchferry.convert(source, output=folder / name, **{"to": "paddle"} | options)
    convert_released(folder, "released", {})
    convert_released(folder, "released_package", {"pyproject.toml": PYPROJECT})
    for archive, root in {"a": "package/src", "b": "flat", "c": "parent"}.items():
        shutil.make_archive(folder / archive, "zip", folder / root)
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, "--no-compile", "--target", "site", "./package"], cwd=folder, check=True)
    done = subprocess.run(
        [sys.executable, "-c", FORKS],
        input=json.dumps({name: code for name, (code, _) in PROGRAMS.items()}),
        cwd=folder,
        capture_output=True,
        text=True,
        timeout=900,
    )
    return dict(part.split("\n", 1) for part in done.stdout.split("\n@ ")[1:])


@pytest.mark.parametrize("name", PROGRAMS)
def test_it_imports_or_says_why_not(printed, name):
    expected = PROGRAMS[name][1]
    assert expected in printed[name].splitlines()[-2 if "Traceback" in printed[name] else -1]


def complaints(folder, *command):
    names = sorted(file.name for file in (ROOT / "examples/tiny").glob("*.py"))
    done = subprocess.run(
        [sys.executable, "-m", *command, *names],
        cwd=folder,
        env={name: value for name, value in os.environ.items() if name != "PYTHONPATH"},
        capture_output=True,
        text=True,
    )
    assert done.returncode in (0, 1) and not done.stderr, done.stdout + done.stderr
    return [line for line in done.stdout.splitlines() if re.match(r"\S+\.pyi?:\d", line)]


def test_the_examples_port_has_no_new_complaint_from_ruff_or_mypy(tmp_path):
    shutil.copytree(ROOT / "examples/tiny", tmp_path / "source")
    torchferry.convert(tmp_path / "source", to="paddle", output=tmp_path / "port")
    ruff = ["ruff", "check", "--isolated", "--output-format", "concise", "--extend-select=E4,I"]
    before, after = (complaints(tmp_path / side, *ruff) for side in ("source", "port"))
    place = re.compile(r":\d+:\d+")
    assert {place.sub("", line) for line in after} <= {place.sub("", line) for line in before}
    # Paddle's own sources would take minutes to check.
    assert (
        complaints(tmp_path / "port", "mypy", "--no-site-packages", "--ignore-missing-imports")
        == []
    )
