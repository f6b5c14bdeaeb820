import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from porting import write_tree

from torchferry.cli import main
from torchferry.codes import CODES

ROOT = Path(__file__).parents[2]


@pytest.fixture
def run(tmp_path, monkeypatch):
    files = {
        "good.py": "import torch\ntorch.cat(torch.int)\n",
        "old/bad.py": "import torchvision\n",
    }
    write_tree(tmp_path / "src", files)
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(main, line.split(), catch_exceptions=False)


def test_convert_sums_up_and_exits_1_on_errors_having_written_everything(run):
    result = run("convert src --to paddle -o out")
    assert result.exit_code == 1
    assert "old/bad.py:1:1" in result.stdout
    assert result.stdout.endswith(
        "1 native to Paddle, 0 annotations or unchanged methods, 1 through the runtime,"
        " 1 left to you.\n"
    )
    assert Path("out/good.py").exists() and Path("out/old/bad.py").exists()


def test_check_groups_by_api_with_the_most_blocking_first(run):
    Path("src/more.py").write_text("import torch\ntorch.nope\ntorch.nope\n")
    text = run("check src --to paddle").stdout
    assert text.index("torch.nope") < text.index("torchvision") < text.index("torch.cat (1)")


def test_json_is_all_that_is_printed(run):
    report = json.loads(run("check src --to paddle --format json").stdout)
    assert report["version"] == 1
    assert report["sites"] == {"direct": 1, "support": 1, "manual": 1, "native": 1}
    assert {"path", "line", "column", "code", "severity", "api", "message"} <= set(
        report["findings"][0]
    )


def test_diff_writes_nothing(run):
    result = run("convert src/good.py --to paddle --diff -o out")
    assert result.exit_code == 0
    assert result.stdout.startswith("--- a/good.py\n+++ b/good.py\n")
    assert result.stdout.endswith("+ferry.cat(paddle.int32)\n")
    assert not Path("out").exists()


def test_the_pre_commit_hook_checks_the_project(run):
    hook = (ROOT / ".pre-commit-hooks.yaml").read_text()
    Path("pyproject.toml").write_text('[tool.torchferry]\nto = "paddle"\n')
    result = run(re.search(r"entry: torchferry (.*)", hook)[1])
    assert result.exit_code == 1
    assert "src/old/bad.py:1:1" in result.stdout


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("check nowhere --to paddle", "does not exist"),
        ("check src", "no target"),
        ("convert src --to paddle", "no output folder"),
        ("convert src --to paddle -o src/good.py", "is a file"),
        ("check src --to paddle --torch-version new", "must look like"),
        ("check src --to paddle --chip A2", "use --to npu"),
    ],
)
def test_a_mistake_exits_2_with_its_cause(run, line, words):
    result = run(line)
    assert (result.exit_code, result.stdout) == (2, "")
    assert words in result.stderr


@pytest.mark.parametrize("setting", ['exclude = ["src/old"]', 'ignore = ["torch-library"]'])
def test_settings_come_from_the_nearest_pyproject(run, setting):
    Path("pyproject.toml").write_text(f'\ufeff[tool.torchferry]\nto = "paddle"\n{setting}\n')
    assert run("check src").exit_code == 0


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ('target = "paddle"', "unknown setting `target`"),
        ('to = "jax"', "must be one of"),
        ('exclude = "old"', "must be a list"),
        ('ignore = ["nope"]', "unknown code"),
        ("torch-version = 2.10", "quoted string"),
        ("to = ", "not valid TOML"),
    ],
)
def test_a_bad_setting_is_named(run, setting, words):
    Path("pyproject.toml").write_text(f"[tool.torchferry]\n{setting}\n")
    result = run("check src --to paddle")
    assert result.exit_code == 2
    assert words in result.stderr and "pyproject.toml" in result.stderr


def test_converting_imports_no_framework(run):
    program = (
        "import sys, torchferry; torchferry.convert('src', to='paddle', output='out');"
        "print({'torch', 'paddle', 'mindspore', 'numpy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def test_every_finding_code_is_documented():
    page = (ROOT / "docs/findings.md").read_text()
    assert sorted(re.findall(r"^## ([a-z0-9-]+)$", page, re.MULTILINE)) == sorted(CODES)
