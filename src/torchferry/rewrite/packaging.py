"""The files that tell pip what a project needs, and which packages it installs."""

import ast
import re
from collections.abc import Iterable, Iterator

from torchferry.codes import CODES, about_file
from torchferry.findings import Finding
from torchferry.rewrite.home import Home
from torchferry.scan.source import SourceError, parse
from torchferry.targets import Target

DATA_LIST = "MANIFEST.in"
BUILD_FILES = ("pyproject.toml", "setup.py", "setup.cfg", DATA_LIST)
_LISTS = re.compile(
    r"(?:.*/)?(?:[^/]*(?:requirements|constraints)[^/]*\.(?:txt|in)|requirements/[^/]+\.(?:txt|in)"
    r"|environment[^/]*\.ya?ml|Pipfile|pyproject\.toml|setup\.cfg|setup\.py)"
)
_NAME = r"((?:py)?torch(?:vision|audio)?)"
# What may follow a distribution's name in a requirement.
_REST = r"""\s*(?:$|[<>=!~;@\[(#,"'])"""
_AS_TEXT = re.compile(_NAME + _REST, re.IGNORECASE)
_AS_LINE = re.compile(r"\s*(?:- (?:[\w-]+::)?|\w*requires\s*=\s*)?" + _NAME + _REST, re.IGNORECASE)
_AS_ITEM = re.compile(r"""["']""" + _NAME + _REST, re.IGNORECASE)
_TOML_KEY = re.compile(r"""\[+([\w.\-"' ]+)\]+\s*(?:#.*)?$|([\w.-]+)\s*=\s""")
_NEEDS = re.compile(r"dependenc|require|packages\]|extras")
_QUOTED_LIST = rb"""\b(?:packages|include)\s*=\s*[\[(][^\])*{]*?(["'])%s\1(?=[^\])*{]*[\])])"""


def stale_dependencies(path: str, raw: bytes, target: Target) -> Iterator[Finding]:
    """A finding for each requirement that would install PyTorch beside the port."""
    for line, name in _requirements(path, raw):
        if name.lower().endswith("torch"):
            message = (
                f"The port runs on {target.title}, not on PyTorch. In the port, replace this"
                f" requirement with `{target.requirement}` and `numpy`."
            )
        else:
            message = f"This installs PyTorch, which the port does not use. Remove {name} from it."
        code = "torch-dependency"
        if b"torchferry: ignore" not in raw.splitlines()[line - 1]:
            yield Finding(path, line, 1, code, CODES[code].severity, name, message)


def lists_requirements(path: str) -> bool:
    return bool(_LISTS.fullmatch(path))


def _requirements(path: str, raw: bytes) -> Iterator[tuple[int, str]]:
    if path.endswith(".py"):
        yield from _in_setup_script(raw)
        return
    section = key = ""
    for number, encoded in enumerate(raw.splitlines(), 1):
        line = encoded.decode("utf-8-sig", errors="replace")
        if heading := _TOML_KEY.match(line + " "):
            section, key = (f"[{heading[1]}]", "") if heading[1] else (section, heading[2])
        if path.endswith((".yml", ".yaml")) and line[:1].isalpha():
            key = line
        if path.endswith((".toml", ".cfg", ".yml", ".yaml")) and not _NEEDS.search(section + key):
            continue
        found = _AS_LINE.match(line)
        items = _AS_ITEM.finditer(line.partition("#")[0]) if path.endswith(".toml") else ()
        yield from ((number, each[1]) for each in ([found] if found else items))


def _in_setup_script(raw: bytes) -> Iterator[tuple[int, str]]:
    try:
        pending: list[ast.AST] = [parse(raw)]
    except (SourceError, UnicodeError):  # Reported when the file is converted.
        return
    while pending:
        node = pending.pop()
        if not (isinstance(node, ast.keyword) and node.arg in ("keywords", "libraries")):
            pending += ast.iter_child_nodes(node)
        for item in node.elts if isinstance(node, ast.List | ast.Tuple) else ():
            if isinstance(item, ast.Constant) and (found := _AS_TEXT.match(str(item.value))):
                yield item.lineno, found[1]


def with_runtime_listed(path: str, raw: bytes, home: Home, files: Iterable[str]) -> bytes:
    """Add the runtime's packages where setuptools is given the project's packages one by one."""
    if path == DATA_LIST:
        return raw + b"\n" * bool(raw) + graft(home)
    folders = (file.removesuffix("__init__.py") for file in files if file.endswith("__init__.py"))
    names = [f"{home.module}.{each}".replace("/", ".").rstrip(".").encode() for each in folders]
    host = re.escape(home.host.encode())
    if path == "setup.cfg":
        found = re.search(rb"(?m)^packages\s*=(?:[\w., \t]|\r?\n[ \t])*?\b%s(?![\w.])" % host, raw)
        is_one_line = found and b"\n" not in found[0]
        separator = b", " if is_one_line else b"\n    "
        added = b"".join(separator + name for name in names)
    else:
        start = raw.find(b"[tool.setuptools") if path == "pyproject.toml" else 0
        end = re.compile(rb"(?m)^\[(?!tool\.setuptools)|\Z").search(raw, max(start, 0))
        assert end is not None
        found = re.compile(_QUOTED_LIST % host).search(raw, start, end.end())
        found = found if start >= 0 else None
        added = b"".join(b", " + found[1] + name + found[1] for name in names) if found else b""
    return raw[: found.end()] + added + raw[found.end() :] if found else raw


def graft(home: Home) -> bytes:
    """Makes setuptools install the data files of the runtime and of the carried libraries."""
    return f"graft {home.folder}\nglobal-exclude *.pyc\n".encode()


def unpackaged_runtime(home: Home, carries_libraries: bool) -> Iterator[Finding]:
    """Findings where pip may leave out a part of the runtime's folder."""
    if not home.is_installable:
        return
    if not home.host:
        message = (
            "The project has no package to hold the runtime, so pip may not install this folder."
            f" Move the modules into a package, or list `{home.name}` and its subpackages."
        )
        yield about_file(home.folder, "runtime-not-packaged", message)
    elif carries_libraries and not home.installs_data:
        message = (
            "The carried libraries lie here, and setuptools leaves out their data files. Set"
            " `include_package_data` to true in the project's settings."
        )
        yield about_file(home.folder, "runtime-not-packaged", message)
