"""The files of the runtime that a port gets."""

import ast
import hashlib
import os
import posixpath
import re
from collections.abc import Collection, Iterator
from functools import cache
from pathlib import Path

from torchferry import __version__
from torchferry.rewrite import reach
from torchferry.rewrite.home import Home
from torchferry.rewrite.reach import SUPPORT
from torchferry.targets import Target
from torchferry.targets.stubs import backend_stub

# By their paths within the runtime's folder: the bytes themselves, or a file to copy.
Files = dict[str, bytes | Path]

_ENTER = b"from .locate import enter as _enter\n\n_enter(globals())\n\n"
# The runtime is not the user's to mend, whatever rules their tools follow.
_UNCHECKED = b"\n# mypy: ignore-errors\n"
_LINT_SETTINGS = b'# torchferry writes this folder.\nexclude = ["*"]\n[lint]\nselect = []\n'
_SERVE = '''"""This port uses the runtime of the installed torchferry."""

from torchferry.installed import serve

serve(globals(), "{source}")
'''
_LOCATE_INSTALLED = b'''"""Makes this package importable by its name."""

from torchferry.installed import locate, project_folders  # noqa: F401

if __name__ == "<run_path>":
    locate(__file__)
'''
_FORWARD = '''"""The runtime has moved. This leads files of yours that still look here to it."""

import os
import runpy

runpy.run_path(os.path.join(os.path.dirname(__file__), "{path}"))
'''


def copied_runtime(
    target: Target, home: Home, named: Collection[str], libraries: str = ""
) -> Files:
    """The core, and the namespaces that `named` leads to."""
    everything = _source_files(target.name, target.package)
    reached = _reached(target, named)
    files: Files = {}
    for path, file in reached.items():
        source = backend_stub() if path == "_backend.pyi" else file.read_bytes()
        docstring, gap, code = source.partition(b'"""\n\n')
        opening = _ENTER if path == "__init__.py" else b""
        opening += _lazy_submodules(path, file, reached) if file.name == "__init__.py" else b""
        closing = _UNCHECKED if file.suffix in (".py", ".pyi") else b""
        files[path] = docstring + gap + opening + code + closing
    left_out = {_namespace(path) for path in everything.keys() - files.keys()}
    build = _fingerprint(target.name, target.package)
    files["_build.py"] = _build(target, home, build, libraries, left_out)
    files["ruff.toml"] = _LINT_SETTINGS
    return files


def installed_runtime(
    target: Target, home: Home, named: Collection[str], libraries: str = ""
) -> Files:
    """A few lines that start the installed torchferry's runtime, and stubs that point to it."""
    source = (target.package or SUPPORT).relative_to(SUPPORT.parent).as_posix()
    files: Files = {
        "__init__.py": _SERVE.format(source=source).encode(),
        "_build.py": _build(target, home, __version__, libraries, ()),
        "locate.py": _LOCATE_INSTALLED,
    }
    for path in _reached(target, named):
        module = path.removesuffix(".py").removesuffix("__init__").strip("/")
        if path.endswith(".py") and "/_" not in f"/{module}" and module != "locate":
            dotted = posixpath.join("torchferry", source, module).rstrip("/").replace("/", ".")
            files[path + "i"] = f"from {dotted} import *  # noqa: F403\n".encode()
    return files


def names_locator(text: bytes, home: Home) -> bool:
    """Whether the code runs `locate.py` at the top of the port."""
    return bool(re.search(rb"""["'/]%s/locate\.py""" % home.name.encode(), text))


def forwarding_locator(home: Home) -> bytes:
    """For `locate.py` at the top of the port, where earlier releases put the runtime."""
    return _FORWARD.format(path=f"../{home.folder}/locate.py").encode()


def _reached(target: Target, named: Collection[str]) -> dict[str, Path]:
    files = _source_files(target.name, target.package)
    if target.package or reach.namespaces() <= set(named):
        return files
    unused = reach.namespaces() - reach.closure(named, target.name)
    return {
        path: file
        for path, file in files.items()
        if _namespace(path) not in unused and not file.is_relative_to(reach.RECIPES)
    }


def _namespace(path: str) -> str:
    return path.partition("/")[0].removesuffix(".py")


def _build(
    target: Target, home: Home, build: str, libraries: str, left_out: Collection[str]
) -> bytes:
    values = {
        "NAME": home.name,
        "TARGET": target.name,
        "BUILD": build,
        "LIBRARIES": libraries,
        "LEFT_OUT": tuple(sorted(left_out)),
        "HOST": home.host or None,
        "PORT": posixpath.relpath("/", f"/{home.folder}"),
    }
    lines = "".join(f"{name} = {value!r}\n" for name, value in values.items())
    return f'"""Which runtime this is, and where it lies."""\n\n{lines}'.encode()


def _lazy_submodules(path: str, file: Path, files: Collection[str]) -> bytes:
    """Shows type checkers and editors the submodules that load on first use, such as `optim`."""
    folder = path.removesuffix("__init__.py")
    if b"seal(" not in file.read_bytes():
        return b""
    inside = (each.removeprefix(folder) for each in files if each.startswith(folder))
    names = set(map(_namespace, inside))
    for node in ast.parse(file.read_bytes()).body:
        if isinstance(node, ast.ImportFrom) and node.level == 1:
            names -= {node.module or "", *(alias.asname or alias.name for alias in node.names)}
    public = sorted(name for name in names - {"locate"} if name.isidentifier() and name[0] != "_")
    imports = "".join(f"    from . import {name} as {name}\n" for name in public)
    block = f"import typing as _typing\n\nif _typing.TYPE_CHECKING:\n{imports}\n"
    return block.encode() if public else b""


@cache
def _fingerprint(target: str, own_package: Path | None) -> str:
    digest = hashlib.sha256()
    for path, file in _source_files(target, own_package).items():
        digest.update(path.encode() + file.read_bytes())
    return f"{__version__}+{digest.hexdigest()[:12]}"


@cache
def _source_files(target: str, own_package: Path | None) -> dict[str, Path]:
    return dict(package_files(target, own_package))


def package_files(target: str, own_package: Path | None) -> Iterator[tuple[str, Path]]:
    """Every file of the target's runtime, by its path within the package."""
    root = own_package or SUPPORT
    if own_package:
        yield "locate.py", SUPPORT / "locate.py"
    for folder, subfolders, names in os.walk(root):
        here = Path(folder).relative_to(root).parts
        wanted = {target} if here == ("_targets",) else set(subfolders) - {"__pycache__"}
        subfolders[:] = sorted(wanted.intersection(subfolders))
        for name in sorted(names):
            if not name.endswith(".pyc"):
                yield "/".join((*here, name)), Path(folder, name)
