"""Runs snippets that import real libraries: the original in their environment, and its port."""

import functools
import os
import subprocess
import sys
import sysconfig
import tempfile
import venv
from pathlib import Path

import porting
import pytest
from porting import assert_same, run_both

TARGETS = ["paddle", "mindspore"]
# Weights that depend only on their names, so that no case rests on a random stream.
PRELUDE = (
    porting.PRELUDE
    + """
import tempfile, zlib

def noise(name, *shape):
    values = np.random.RandomState(zlib.crc32(name.encode())).standard_normal(shape)
    return torch.from_numpy(np.asarray(values, "float32"))

def filled(model):
    with torch.no_grad():
        for name, weight in model.named_parameters():
            values = noise(name, *weight.shape)
            weight.copy_(values / weight[0].numel() ** 0.5 if weight.ndim > 1 else 1 + values / 10)
    return model.eval()
"""
)
os.environ.setdefault("TORCHFERRY_CACHE", str(Path(__file__).parents[1] / ".pytest_cache/ferry"))


def libraries_python():
    default = Path(__file__).parents[1] / ".venv-libraries/bin/python"
    python = Path(os.environ.get("TORCHFERRY_LIBRARIES_PYTHON", default))
    if not python.exists():
        pytest.skip(
            "the libraries have an environment of their own: run scripts/make_libraries_env"
        )
    return str(python)


@functools.cache
def _port_environment():
    """Ours, for the targets, and behind it the libraries', for tokenizers and the like."""
    folder = tempfile.TemporaryDirectory()
    venv.create(folder.name, symlinks=True)
    ask = [libraries_python(), "-c", "import sysconfig; print(sysconfig.get_path('purelib'))"]
    theirs = subprocess.run(ask, capture_output=True, text=True, check=True).stdout
    packages = Path(folder.name, "lib/python{}.{}/site-packages".format(*sys.version_info))
    (packages / "both.pth").write_text(f"{sysconfig.get_path('purelib')}\n{theirs}")
    return folder


def port_python():
    return f"{_port_environment().name}/bin/python"


def matches_pytorch_with_libraries(cases, prelude=PRELUDE, targets=TARGETS, **tolerances):
    """A test of every case on every target, which starts each framework once."""

    @functools.cache
    def results(target):
        return run_both(cases, target, prelude, port_python(), libraries_python())

    @pytest.mark.parametrize("name", cases)
    @pytest.mark.parametrize("target", targets)
    def test(target, name):
        assert_same(*results(target)[name], **tolerances)

    return test
