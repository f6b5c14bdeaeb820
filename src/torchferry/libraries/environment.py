"""What is installed for a Python interpreter, read from its files. Nothing is imported."""

import hashlib
import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import PathDistribution
from pathlib import Path
from typing import TYPE_CHECKING

from torchferry.errors import TorchferryError

if TYPE_CHECKING:
    from packaging.requirements import Requirement

COMPILED_SUFFIXES = (".so", ".pyd", ".dll", ".dylib")
_METADATA_SUFFIXES = (".dist-info", ".egg-info")
_FOR_AN_EXTRA = re.compile(r"\bextra *==")
# Careless wheels install these beside their package.
_STRAY_PACKAGES = {"test", "tests", "docs", "examples", "scripts", "benchmarks", "__pycache__"}
# `site` would run the code in .pth files and in sitecustomize, which belongs to libraries.
_ASK_FOR_PATHS = """
import sys
sys.path[:] = filter(None, sys.path)
import json, site
site.exec = site.execsitecustomize = site.execusercustomize = lambda *arguments: None
site.main()
print(json.dumps([sys.path, sys.version_info[:3]]))
"""


def canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


@dataclass(frozen=True)
class Library:
    """An installed distribution. `modules` are its top-level packages and modules in `home`."""

    name: str
    version: str
    home: Path
    modules: tuple[str, ...]
    metadata: Path | None = None

    def walk(self) -> Iterator[str]:
        """Its files, by their paths within `home`."""
        for module in self.modules:
            place = _place_of(self.home, module)
            if place and place.is_file():
                yield place.name
                continue
            for folder, subfolders, names in os.walk(place) if place else ():
                subfolders[:] = sorted(set(subfolders) - {"__pycache__", ".git"})
                prefix = Path(folder).relative_to(self.home).as_posix()
                yield from (f"{prefix}/{name}" for name in sorted(names))

    @cached_property
    def files(self) -> list[str]:
        return list(self.walk())

    @cached_property
    def fingerprint(self) -> str:
        """Changes when a file does, as in an editable install, whose version stays the same."""
        states = ((path, os.lstat(os.path.join(self.home, path))) for path in self.files)
        facts = [(path, state.st_size, state.st_mtime_ns) for path, state in states]
        return hashlib.sha256(repr((self.name, self.version, facts)).encode()).hexdigest()

    def file_of(self, module: str) -> str | None:
        """The source or compiled file of a dotted name, if that is a module of this library."""
        parent, _, name = module.replace(".", "/").rpartition("/")
        place = _place_of(self.home / parent, name)
        if place and place.is_dir():
            place = place / "__init__.py"
        return place.relative_to(self.home).as_posix() if place and place.is_file() else None

    def read(self, path: str) -> bytes:
        return (self.home / path).read_bytes()


class Environment:
    """`python` is an interpreter, or None for the one that runs torchferry."""

    def __init__(self, python: str | None) -> None:
        paths, version = _ask(python) if python else (sys.path, sys.version_info[:3])
        self.python = python
        # The working folder is on our own path only by the way in which we were started.
        self.folders = [Path(path) for path in paths if path and path != os.getcwd()]
        self._version = ".".join(map(str, version))
        self._providers: dict[str, Library | None] = {}
        self._libraries: dict[Library, Library] = {}

    def provider(self, module: str) -> Library | None:
        """The library that `import module` would load."""
        if module not in self._providers:
            found = self._find(module)
            self._providers[module] = found and self._libraries.setdefault(found, found)
        return self._providers[module]

    def named(self, name: str) -> Library | None:
        """The library that pip knows by this name, or else the one that imports by it."""
        metadata = self._metadata.get(canonical(name))
        modules = _modules_of(metadata) if metadata else ()
        found = (self.provider(module) for module in (*modules, name.replace("-", "_")))
        return next(filter(None, found), None)

    def requirements(self, library: Library) -> list["Requirement"]:
        """What the library requires with no extra, for this interpreter."""
        from packaging.requirements import InvalidRequirement, Requirement

        facts = {
            "extra": "",
            "python_version": self._version.rpartition(".")[0],
            "python_full_version": self._version,
        }
        lines = PathDistribution(library.metadata).requires if library.metadata else None
        found = []
        # A big library lists hundreds of extras, and parsing those would take most of a warm run.
        for line in (line for line in lines or () if not _FOR_AN_EXTRA.search(line)):
            try:
                requirement = Requirement(line)
            except InvalidRequirement:  # Old releases of pip installed such packages.
                continue
            if requirement.marker is None or requirement.marker.evaluate(facts):
                requirement.marker = None
                found.append(requirement)
        return found

    def _find(self, module: str) -> Library | None:
        places = [place for folder in self.folders if (place := _place_of(folder, module))]
        # A folder with no __init__.py gives way to a real package that is later on the path.
        places.sort(key=lambda place: place.is_dir() and not (place / "__init__.py").exists())
        if not places:
            return None
        home, metadata = places[0].parent, self._metadata_of(module)
        if metadata is None:
            return Library(canonical(module), "0", home, (module,))
        modules = {module, *(each for each in _modules_of(metadata) if _place_of(home, each))}
        name, version = _name_of(metadata), PathDistribution(metadata).version
        return Library(name, version, home, tuple(sorted(modules)), metadata)

    def _metadata_of(self, module: str) -> Path | None:
        if canonical(module) in self._metadata:
            return self._metadata[canonical(module)]
        return self._owners.get(module)

    @cached_property
    def _metadata(self) -> dict[str, Path]:
        found: dict[str, Path] = {}
        for folder in self.folders:
            for name in sorted(os.listdir(folder)) if folder.is_dir() else ():
                if name.endswith(_METADATA_SUFFIXES) and (folder / name).is_dir():
                    found.setdefault(_name_of(folder / name), folder / name)
        return found

    @cached_property
    def _owners(self) -> dict[str, Path]:
        everything = reversed(self._metadata.values())
        return {module: metadata for metadata in everything for module in _modules_of(metadata)}


def _ask(python: str) -> tuple[list[str], tuple[int, ...]]:
    try:
        command = [python, "-S", "-c", _ASK_FOR_PATHS]
        done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, timeout=60)
        paths, version = json.loads(done.stdout)
    except (OSError, ValueError, TypeError, subprocess.TimeoutExpired):
        raise TorchferryError(
            f"{python} is not a Python that runs; --source-python takes an interpreter, such as"
            " .venv/bin/python"
        ) from None
    return paths, version


def _name_of(metadata: Path) -> str:
    return canonical(metadata.stem.partition("-")[0])


def _modules_of(metadata: Path) -> list[str]:
    distribution = PathDistribution(metadata)
    listed = distribution.read_text("top_level.txt") or ""
    names = listed.split() or re.findall(
        r"^(\w+)(?:/.*)?\.(?:py|so|pyd|[\w-]+\.so),", distribution.read_text("RECORD") or "", re.M
    )
    return sorted(name for name in set(names) - _STRAY_PACKAGES if name.isidentifier())


def _place_of(folder: Path, module: str) -> Path | None:
    """The folder or file that holds a module."""
    if os.path.isfile(folder / module / "__init__.py"):
        return folder / module
    if os.path.isfile(folder / f"{module}.py"):
        return folder / f"{module}.py"
    if not module.isidentifier() or not os.path.isdir(folder):
        return None
    for name in os.listdir(folder):
        if name.startswith(module + ".") and name.endswith(COMPILED_SUFFIXES):
            return folder / name
    return folder / module if os.path.isdir(folder / module) else None
