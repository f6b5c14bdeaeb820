"""Where the runtime goes, how files reach it, and how much of it they get."""

import pytest
from porting import write_tree

import torchferry
from torchferry.manifest import read_manifest

PLAIN = "import torch\n"
PYPROJECT = '[project]\nname = "my-net"\nversion = "1"\n'
MAIN = 'import torch\nif __name__ == "__main__":\n    pass\n'


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def convert(tmp_path, out):
    def run(files, to="paddle", **options):
        return torchferry.convert(write_tree(tmp_path / "in", files), to=to, output=out, **options)

    return run


def way_in(file):
    text = file.read_text()
    if "locate.py" not in text:
        return "plain"
    return "as a script" if "if not __package__" in text else "locator"


def test_only_files_that_may_not_find_the_runtime_get_a_locator(convert, out):
    expected = {
        "train.py": "plain",
        "pkg/model.py": "plain",
        "models/net.py": "plain",
        "pkg/demo.py": "as a script",
        "pkg/sibling.py": "as a script",
        "tools/run.py": "locator",
        "tools/helper.py": "locator",
        "vendor/lib/part.py": "locator",
    }
    files = dict.fromkeys(expected, PLAIN) | {"pkg/__init__.py": "", "vendor/lib/__init__.py": ""}
    files["train.py"] += "import pkg.model, models.net, lib.part\n"
    files["pkg/demo.py"] = MAIN + "import sibling\n"
    files["tools/run.py"] += "import helper\n"
    convert(files)
    assert {path: way_in(out / path) for path in expected} == expected


def test_a_script_that_loads_a_file_by_its_path_finds_the_runtime_for_it(convert, out):
    convert({"model.py": PLAIN, "tools/load.py": "import runpy\nrunpy.run_path('model.py')\n"})
    assert (way_in(out / "model.py"), way_in(out / "tools/load.py")) == ("plain", "locator")


def test_the_locator_follows_the_docstring_and_leaves_a_variable_named_os_alone(convert, out):
    opening = '#!/usr/bin/env python\n"""Doc."""\nfrom __future__ import annotations\n'
    convert({"tools/a.py": opening + PLAIN, "tools/b.py": PLAIN + "os = 16\n"})
    assert (
        (out / "tools/a.py").read_text().startswith(opening + "import os, runpy; runpy.run_path(")
    )
    assert (out / "tools/b.py").read_text().startswith('__import__("runpy").run_path(')


@pytest.mark.parametrize(
    ("files", "folder"),
    [
        (["pkg/__init__.py"], "ferry"),
        (["pyproject.toml", "src/pkg/__init__.py", "tests/__init__.py"], "src/pkg/_ferry"),
        (["pyproject.toml", "src/space/pkg/__init__.py"], "src/space/pkg/_ferry"),
        (["pyproject.toml", "big/__init__.py", "big/a.py", "my_net/__init__.py"], "my_net/_ferry"),
        (["pyproject.toml", "src/net.py"], "src/ferry"),
    ],
)
def test_the_runtime_lies_in_the_package_that_pip_installs(convert, out, files, folder):
    result = convert({path: PYPROJECT if "toml" in path else PLAIN for path in files})
    assert read_manifest(out).support_folder == folder
    assert (out / folder / "locate.py").exists()
    warns = ["runtime-not-packaged"] * (folder == "src/ferry")
    assert [finding.code for finding in result.findings] == warns


@pytest.mark.parametrize(
    ("name", "text", "is_edited"),
    [
        ("setup.py", "setup(name='pkg', packages=['pkg'])\n", True),
        ("setup.py", "setup(packages=find_packages(include=['pkg']))\n", True),
        ("setup.py", "setup(packages=find_packages(include=['pkg', 'pkg.*']))\n", False),
        ("setup.cfg", "[options]\npackages =\n    other\n    pkg\n", True),
        ("setup.cfg", "[metadata]\nname = pkg\n[options]\npackages = find:\n", False),
        ("pyproject.toml", PYPROJECT + '[tool.setuptools]\npackages = [\n "pkg",\n]\n', True),
        ("pyproject.toml", PYPROJECT + '[tool.hatch.build]\npackages = ["pkg"]\n', False),
    ],
)
def test_a_written_list_of_packages_gains_the_runtimes(convert, out, name, text, is_edited):
    convert({name: text, "pkg/__init__.py": PLAIN})
    ported = (out / name).read_text()
    assert "pkg._ferry.nn.modules" in ported if is_edited else ported == text


@pytest.mark.parametrize(
    ("name", "text", "lines"),
    [
        ("requirements.txt", "numpy\ntorch>=2  # why\ntorchmetrics\ntorchvision\n", [2, 4]),
        ("requirements/gpu.txt", "torch==2.1.0+cu121\ntorch  # torchferry: ignore\n", [1]),
        ("environment.yml", "channels:\n  - pytorch\ndependencies:\n  - pytorch=2.1\n", [4]),
        (
            "setup.cfg",
            "[metadata]\nkeywords =\n  torch\n[options]\ninstall_requires =\n torch\n",
            [6],
        ),
        ("setup.py", "setup(keywords=['torch'],\n install_requires=['torch>=2'])\n", [2]),
        ("pyproject.toml", '[project]\nkeywords = ["torch"]\ndependencies = [\n"torch",\n]\n', [4]),
        ("pyproject.toml", '[tool.poetry.dependencies]\ntorch = "^2"\n', [2]),
    ],
)
def test_a_requirement_of_pytorch_is_a_finding(convert, name, text, lines):
    files = {name: text, "pkg/__init__.py": PLAIN}
    findings = convert(files).findings
    assert [(f.code, f.line) for f in findings] == [("torch-dependency", n) for n in lines]
    assert "paddlepaddle" in findings[0].message
    assert convert(files, to="npu").findings == ()


@pytest.mark.parametrize(
    ("code", "is_copied"),
    [
        ("torch.relu(x)", False),
        ("getattr(torch.nn, name), hasattr(torch, 'compile')", False),
        ("torch.distributions.Normal(0, 1)", True),
        ("getattr(torch, 'distributions')", True),
        ("getattr(torch, name)", True),
        ("torch.__dict__[name]", True),
        ("build(torch)", True),
        ("eval(name)", True),
        ("import pickle", True),
    ],
)
def test_a_namespace_is_copied_if_the_port_can_reach_it(convert, out, code, is_copied):
    convert({"a.py": f"{PLAIN}{code}\n"})
    assert (out / "ferry/distributions").exists() == is_copied


@pytest.mark.parametrize("path", ["a.py", "added.py"])
def test_a_port_with_a_file_of_the_users_gets_every_namespace(convert, out, path):
    convert({"a.py": PLAIN})
    (out / path).write_text("import ferry  # Mine.\n")
    convert({})
    assert (out / "ferry/distributions").exists()


def test_an_installed_runtime_leaves_only_a_few_lines_to_run(convert, out):
    convert({"a.py": PLAIN})
    convert({}, runtime="installed")
    assert sum(len(file.read_text().splitlines()) for file in out.glob("ferry/**/*.py")) < 30
    with pytest.raises(torchferry.TorchferryError, match="--runtime copy"):
        convert({}, to="fluid", runtime="installed")


def test_only_the_targets_own_names_count_as_native(convert):
    code = "def f(x: torch.Tensor):\n    return x.view(-1), torch.int64, torch.cat(x)\n"
    total = convert({"a.py": PLAIN + code}).total
    assert (total.native, total.direct, total.support) == (1, 3, 1)


def test_a_file_that_borrows_torch_gets_its_own_import_of_torch_npu(convert, out):
    user = "from common import torch\ntorch.cuda.is_available()\n"
    assert convert({"common.py": PLAIN, "user.py": user}, to="npu").ok
    assert (out / "user.py").read_text().startswith("import torch_npu\n")
