"""Gives a process one runtime, under one name, wherever its folder lies.

The runtime patches the target's tensors, so it must not load twice. A copy inside a package, or in
a second port, becomes another name for the first. A copy that differs from the first is an error.

A loose script runs this file by a relative path. Adding the port's folder to `sys.path` instead
would expose every other module in it too.
"""

import importlib
import importlib.util
import os
import re
import sys
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any, Dict, List, Optional, Sequence, Set

_FOLDER_NAME = re.compile(r"_?ferry_*$")
_OLD_BUILD = {"TARGET": "any target", "BUILD": "an earlier release", "LIBRARIES": ""}
_IDENTITY = ("TARGET", "BUILD", "LIBRARIES")


def build_of(folder: str) -> Optional[Dict[str, Any]]:
    """What the folder's `_build.py` says, or None if it is no runtime. It may lie in a zip."""
    spec: Any = PathFinder.find_spec("_build", [folder])
    if spec is None or spec.origin is None:
        return _OLD_BUILD if PathFinder.find_spec("_backend", [folder]) else None
    values: Dict[str, Any] = {}
    exec(spec.loader.get_code("_build"), values)
    return values


def _clash(first: str, second: str) -> ImportError:
    return ImportError(
        f"one process cannot hold two different runtimes: {first} and {second}. Convert both"
        " ports with the same target, torchferry and libraries, or run them in two processes"
    )


def _described(folder: str, build: Dict[str, Any]) -> str:
    return f"{folder} ({', '.join(build[key] for key in _IDENTITY if build[key])})"


class _Alias:
    """Loads a module of the runtime under its real name, and registers it under `alias` too."""

    def __init__(self, alias: str, real: str) -> None:
        self._alias, self._real = alias, real

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        importlib.import_module(self._real + module.__name__[len(self._alias) :])
        # Importing a submodule later would put it in place of a function of the same name.
        for name, loaded in list(sys.modules.items()):
            if name.partition(".")[0] == self._real:
                sys.modules[self._alias + name[len(self._real) :]] = loaded


class _Finder:
    def __init__(self, folder: str, build: Dict[str, Any]) -> None:
        self.ferry_name: str = build["NAME"]
        self.ferry_folders: List[str] = []
        self.projects: List[str] = []
        self.aliases: Set[str] = set()
        self.entered_as: Optional[str] = None
        self._first, self._build = folder, build
        self._search_path: List[str] = []
        self._strangers: List[str] = []

    def join(self, folder: str, build: Dict[str, Any]) -> None:
        if folder in self.ferry_folders:
            return
        if any(build[key] != self._build[key] for key in _IDENTITY):
            raise _clash(_described(self._first, self._build), _described(folder, build))
        self.ferry_folders.append(folder)
        self._search_path = []
        self.aliases.update({build["NAME"]} - {self.ferry_name})
        port = os.path.join(folder, build["PORT"])
        is_whole = os.path.exists(os.path.join(port, "torchferry.json"))
        self.projects.append(os.path.realpath(port if is_whole else os.path.dirname(folder)))

    def find_spec(
        self, name: str, path: Optional[Sequence[str]] = None, target: object = None
    ) -> Optional[ModuleSpec]:
        parts = name.split(".")
        if name == self.ferry_name:
            start = os.path.join(self._first, "__init__.py")
            return importlib.util.spec_from_file_location(name, start)
        if parts[0] == self.ferry_name:
            # Each port holds only the namespaces that it uses.
            folders = [os.path.join(each, *parts[1:-1]) for each in self.ferry_folders[1:]]
            return PathFinder.find_spec(name, [*(path or ()), *folders]) if folders else None
        if name == self.entered_as:  # That import failed, and left half a module behind.
            sys.modules.pop(self.ferry_name, None)
        if _FOLDER_NAME.match(parts[-1]):
            self._meet_copy(name, path)
        for alias in self.aliases:
            real = self.ferry_name + name[len(alias) :]
            if f"{name}.".startswith(f"{alias}.") and importlib.util.find_spec(real):
                loader: Any = _Alias(alias, self.ferry_name)
                return ModuleSpec(name, loader)
        self._meet_other_port(name, path)
        return None

    def _meet_copy(self, name: str, path: Optional[Sequence[str]]) -> None:
        spec = PathFinder.find_spec(name, path)
        for folder in map(os.path.abspath, spec and spec.submodule_search_locations or ()):
            build = build_of(folder)
            if build is not None:
                self.join(folder, build)
                self.aliases.add(name)

    def _meet_other_port(self, name: str, path: Optional[Sequence[str]]) -> None:
        """Its `import ferry` will run no code, so a file is looked at before it is imported."""
        if self._search_path != sys.path:
            self._search_path = list(sys.path)
            beside = {os.path.abspath(os.path.join(str(e), self.ferry_name)) for e in sys.path}
            self._strangers = list(filter(build_of, beside - set(self.ferry_folders)))
        spec: Any = PathFinder.find_spec(name, path) if self._strangers else None
        if spec is None or not (spec.origin or "").endswith(".py"):
            return
        for folder in sorted(self._strangers + self.ferry_folders, key=len, reverse=True):
            if os.path.abspath(spec.origin).startswith(os.path.dirname(folder) + os.sep):
                source = spec.loader.get_source(name) or ""
                if re.search(rf"\b(import|from) {self.ferry_name}\b", source):
                    self.join(folder, build_of(folder) or _OLD_BUILD)
                return


class _HostFinder:
    """Lets a module that is run by its path import its own package, which holds the runtime."""

    def __init__(self, folder: str, host: str) -> None:
        self._name = host.partition(".")[0]
        self._parent = os.path.normpath(os.path.join(folder, *[".."] * (host.count(".") + 2)))

    def find_spec(self, name: str, *_: object) -> Optional[ModuleSpec]:
        return PathFinder.find_spec(name, [self._parent]) if name == self._name else None


def _installed_finder() -> Any:
    return next((each for each in sys.meta_path if hasattr(each, "ferry_folders")), None)


def register(folder: str, importing: object = None) -> Any:
    """Make the runtime in `folder` importable by its name. Returns the process's one finder."""
    build = build_of(folder) or _OLD_BUILD
    finder = _installed_finder()
    if finder is None:
        loaded = sys.modules.get(build["NAME"])
        if loaded is not None and loaded is not importing:
            raise _clash(str(loaded), _described(folder, build))
        finder = _Finder(folder, build)
        sys.meta_path.insert(0, finder)
    if build.get("HOST") and folder not in finder.ferry_folders:
        sys.meta_path.append(_HostFinder(folder, build["HOST"]))
    finder.join(folder, build)
    return finder


def enter(names: Dict[str, Any]) -> None:
    """Called first by the runtime's `__init__.py`, with its globals."""
    imported_as = names["__name__"]
    module = sys.modules[imported_as]
    finder = register(os.path.dirname(os.path.abspath(names["__file__"])), module)
    name = finder.ferry_name
    if imported_as != name:
        spec = ModuleSpec(name, names["__loader__"], origin=names["__file__"])
        spec.submodule_search_locations = names["__path__"]
        names.update(__name__=name, __package__=name, __spec__=spec)
        sys.modules[name] = module
        finder.aliases.add(imported_as)
        finder.entered_as = imported_as


def project_folders() -> List[str]:
    """The real paths of the folders that hold the ported code of this process."""
    finder = _installed_finder()
    return finder.projects if finder else []


if __name__ == "<run_path>":
    register(os.path.dirname(os.path.abspath(__file__)))
