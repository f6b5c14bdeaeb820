"""Which libraries are carried, and how, with small made-up ones in an environment of their own."""

import json
import shutil
import subprocess
import sys
import venv
from concurrent.futures import ThreadPoolExecutor

import pytest
from porting import run_script, write_tree

import torchferry
from torchferry.libraries import converting


def _distribution(name, version="1.0", requires=(), top=None):
    lines = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {r}" for r in requires)]
    home = f"{name}-{version}.dist-info"
    return {
        f"{home}/METADATA": "\n".join(lines) + "\n",
        f"{home}/RECORD": f"{top or name}/__init__.py,,\n",
        f"{home}/licenses/LICENSE": "Do as you like.",
    }


_LINKED = b"\x7fELF...libtorch_cpu.so..."
INSTALLED = {
    **_distribution(
        "nets", requires=["torch", "building-blocks>=1", "plain<3", 'extra; extra == "all"']
    ),
    "nets/__init__.py": """
        import pkgutil
        import torch
        from blocks import largest
        from .corners import export, rarely
        LABELS = pkgutil.get_data(__name__, "labels.txt").decode()
    """,
    "nets/corners.py": """
        import torch
        def export(model):
            return torch.no_such_exporter(model)
        def rarely(x, is_rare=False):
            if is_rare:
                return torch.no_such_function(x)
            return x
    """,
    "nets/checks.py": """
        import importlib.metadata, sys
        from importlib.util import find_spec
        try:
            import extra
        except ImportError:
            extra = None
        SEEN = [
            find_spec("torch") is not None, importlib.metadata.version("torch"),
            "torch" in sys.modules, find_spec("extra") is not None, extra is not None,
            find_spec("plain") is not None,
        ]
    """,
    "nets/labels.txt": "ferry",
    **_distribution("building_blocks", top="blocks"),
    "blocks/__init__.py": """
        def largest(x):
            import torch
            return torch.as_tensor(x).max(0).values
    """,
    **_distribution("extra", requires=["torch"]),
    "extra/__init__.py": "",
    **_distribution("plain"),
    "plain/__init__.py": "raise SystemExit('a library was imported')",
    **_distribution("fast"),
    "fast/__init__.py": "from . import _C",
    "fast/_C.cpython-311-x86_64-linux-gnu.so": _LINKED,
    **_distribution("mixed", requires=["torch"]),
    "mixed/__init__.py": "",
    "mixed/_C.so": _LINKED,
    "mixed/_helper.so": b"\x7fELF...libc.so...",
    **_distribution("science"),
    "science/__init__.py": "from . import _core",
    "science/_core.so": b"\x7fELF...libc.so...",
    "science/for_torch.py": "import torch",
    "trap.pth": "import os; os._exit(3)",
    "sitecustomize.py": "import os; os._exit(3)",
}


class Bench:
    def __init__(self, folder):
        venv.create(folder / "env", symlinks=True)
        self.packages = write_tree(next(folder.glob("env/lib/*/site-packages")), INSTALLED)
        self.source, self.out = folder / "src", folder / "out"
        self.libraries = self.out / "ferry/libraries"
        self.python = folder / "env/bin/python"

    def check(self, code, **options):
        write_tree(self.source, {"main.py": code})
        return torchferry.check(self.source, to="paddle", source_python=self.python, **options)

    def convert(self, code, **options):
        checked = self.check(code, **{k: v for k, v in options.items() if k in ("leave", "carry")})
        result = torchferry.convert(
            self.source, to="paddle", output=self.out, source_python=self.python, **options
        )
        assert _names(checked) == _names(result)
        assert checked.findings == tuple(f for f in result.findings if f.path == "main.py")
        return result


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHFERRY_CACHE", str(tmp_path / "cache"))
    return Bench(tmp_path)


def _names(result):
    return [library.name for library in result.libraries]


def _found(result):
    return [(each.line, each.code, each.severity) for each in result.findings]


@pytest.mark.parametrize(
    ("code", "carried"),
    [
        ("import nets", ["building-blocks", "nets"]),
        ("def later():\n    from blocks import largest", ["building-blocks"]),
        ("import nets, extra", ["building-blocks", "extra", "nets"]),
        ("import nets\nnets.use('extra')", ["building-blocks", "extra", "nets"]),
        ("import plain, science, json", []),
        ("import science.for_torch", ["science"]),
    ],
)
def test_what_is_carried(bench, code, carried):
    result = bench.check(code)
    assert (_names(result), result.findings) == (carried, ())


def test_the_project_s_own_module_wins(bench):
    write_tree(bench.source, {"nets.py": ""})
    assert _names(bench.check("import nets")) == []


def test_a_port_runs_its_copies_and_answers_only_them(bench, monkeypatch):
    bench.convert("""
        import nets.checks, importlib.metadata, importlib.util, json
        print(json.dumps([
            nets.largest([[1, 5], [3, 2]]).tolist(), nets.LABELS, nets.checks.SEEN,
            importlib.metadata.version("nets"), importlib.util.find_spec("torch") is None,
        ]))
    """)
    (bench.packages / "sitecustomize.py").unlink()
    (bench.packages / "nets-1.0.dist-info/METADATA").write_text("Name: nets\nVersion: 0.1\n")
    monkeypatch.setenv("PYTHONPATH", str(bench.packages))
    seen = [True, "2.13.0", True, False, False, True]
    assert json.loads(run_script(bench.out / "main.py")) == [[3, 5], "ferry", seen, "1.0", True]


def test_what_is_written(bench):
    result = bench.convert("import nets, mixed, science")
    assert [(each.name, each.unsupported) for each in result.libraries][1:] == [
        ("mixed", 0),
        ("nets", 2),
    ]
    assert (bench.libraries / "nets-1.0.dist-info/licenses/LICENSE").exists()
    assert [file.name for file in bench.libraries.glob("mixed/*.so")] == ["_helper.so"]
    assert "nets/corners.py:4: torch.no_such_e" in (bench.libraries / "unsupported.txt").read_text()
    pins = json.loads((bench.out / "torchferry.json").read_text())["libraries"]
    assert pins == {"building-blocks": "1.0", "mixed": "1.0", "nets": "1.0"}
    lines = (bench.out / "ferry-requirements.txt").read_text().splitlines()
    assert lines[2:] == ["paddlepaddle", "numpy", "plain<3", "science"]


@pytest.mark.parametrize(
    ("code", "options", "finding", "advice"),
    [
        (
            "import nets\nnets.rarely(1)\nnets.export(1)",
            {},
            (3, "library-unsupported", "error"),
            "corners.py:4",
        ),
        ("import mixed", {}, (1, "library-unsupported", "warning"), "mixed/_C.so"),
        ("import fast", {}, (1, "torch-library", "error"), "compiled against PyTorch"),
        ("import nets", {"leave": ["nets"]}, (1, "torch-library", "error"), "`leave`"),
        ("import timm", {}, (1, "torch-library", "error"), "pip install timm"),
        ("import ema_pytorch", {}, (1, "torch-library", "error"), "pip install ema_pytorch"),
        ("import triton", {}, (1, "torch-library", "error"), "custom operator"),
        ("import cv2", {}, (1, "library-not-installed", "warning"), "pip install opencv-python"),
    ],
)
def test_findings(bench, code, options, finding, advice):
    result = bench.convert(code, **options)
    assert _found(result) == [finding]
    assert advice in result.findings[0].message


def test_settings(bench):
    settings = 'source-python = "../env/bin/python"\nleave = ["blocks"]\ncarry = ["extra"]'
    files = {"pyproject.toml": f"[tool.torchferry]\n{settings}", "main.py": "import nets"}
    assert _names(torchferry.check(write_tree(bench.source, files), to="paddle")) == [
        "extra",
        "nets",
    ]


def test_bad_options(bench):
    with pytest.raises(torchferry.TorchferryError, match="not installed"):
        bench.check("", carry=["nothing"])
    with pytest.raises(torchferry.TorchferryError, match="takes an interpreter"):
        torchferry.check(bench.source, to="paddle", source_python=bench.source)


def test_converting_again(bench):
    bench.convert("import nets, extra")
    shutil.rmtree(bench.libraries)
    assert bench.convert("import nets, extra").ok and (bench.libraries / "extra").exists()
    edited = bench.libraries / "nets/corners.py"
    edited.write_text("# Mine.")
    assert _found(bench.convert("import nets")) == [(1, "edited-output", "error")]
    assert edited.read_text() == "# Mine." and not (bench.libraries / "extra").exists()
    assert bench.convert("import nets", force=True).ok and "def export" in edited.read_text()
    shutil.rmtree(bench.packages / "nets-1.0.dist-info")
    write_tree(bench.packages, _distribution("nets", "2.0"))
    assert _found(bench.convert("import nets")) == [(1, "library-version", "warning")]
    bench.convert("import torch")
    assert not bench.libraries.exists() and not (bench.out / "ferry-requirements.txt").exists()


def test_the_cache(bench, monkeypatch, tmp_path):
    real, converted = converting._convert, []

    def counted(library, *rest):
        converted.append(library.name)
        return real(library, *rest)

    def conversions():
        converted.clear()
        bench.convert("import blocks")
        return len(converted)

    monkeypatch.setattr(converting, "_convert", counted)
    bench.check("import blocks")
    assert not (tmp_path / "cache/libraries").exists()
    assert [conversions(), conversions()] == [1, 0]
    next(tmp_path.glob("cache/libraries/*/files/blocks/__init__.py")).write_text("damaged")
    assert conversions() == 1
    write_tree(bench.packages, {"blocks/new.py": ""})
    assert conversions() == 1
    monkeypatch.setattr(converting, "converter_digest", lambda: "other rules")
    assert [conversions(), conversions()] == [1, 0]


def test_an_interrupt_leaves_no_entry(bench, tmp_path):
    def interrupt(done, total):
        if total > 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        bench.convert("import nets", leave=["blocks"], progress=interrupt)
    assert list((tmp_path / "cache/libraries").iterdir()) == []
    assert bench.convert("import nets").ok


def test_runs_at_the_same_time(bench, tmp_path):
    write_tree(bench.source, {"main.py": "import nets"})
    command = [sys.executable, "-m", "torchferry", "convert", bench.source, "--to", "paddle"]
    command += ["--source-python", bench.python, "-o"]
    with ThreadPoolExecutor() as pool:
        runs = pool.map(lambda name: subprocess.run([*command, tmp_path / name]), "abc")
    assert [run.returncode for run in runs] == [0, 0, 0]
    assert len(list((tmp_path / "cache/libraries").iterdir())) == 2
    assert len({(tmp_path / n / "ferry/libraries/files.json").read_text() for n in "abc"}) == 1
