"""Serves the runtime to a port that was made with `--runtime installed`, and so holds no copy."""

import functools
import importlib.util
import os
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

import torchferry

_HERE = Path(__file__).parent


def serve(names: dict[str, Any], source: str) -> None:
    """Turn the module whose globals are `names` into the runtime in the folder `source`."""
    _check_version(names["__file__"])
    _locator().enter(names)
    names["__path__"].append(str(_HERE / source))
    start = SourceFileLoader(names["__name__"], str(_HERE / source / "__init__.py"))
    code = start.get_code(start.name)
    assert code is not None
    exec(code, names)


def locate(file: str) -> None:
    """Make the runtime importable, for the port's `locate.py` at `file`."""
    _check_version(file)
    _locator().register(os.path.dirname(os.path.abspath(file)))


def project_folders() -> list[str]:
    """The port's `locate.py` hides the runtime's, and so must answer for it."""
    folders: list[str] = _locator().project_folders()
    return folders


@functools.cache
def _locator() -> ModuleType:
    """It is loaded by its path, since importing it would start a second runtime."""
    spec = importlib.util.spec_from_file_location("locate", _HERE / "support" / "locate.py")
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _check_version(file: str) -> None:
    wanted = _locator().build_of(os.path.dirname(file))["BUILD"]
    if wanted != torchferry.__version__:
        raise ImportError(
            f"the port at {os.path.dirname(file)} needs torchferry {wanted}, and"
            f" {torchferry.__version__} is installed. Run `pip install torchferry=={wanted}`, or"
            " convert the project again"
        )
