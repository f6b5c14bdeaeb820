"""Where a port's runtime lies, and how each file reaches it."""

import contextlib
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass

from torchferry.rewrite.header import SUPPORT_NAME, Access
from torchferry.scan import words
from torchferry.scan.project import Project

# What each file holds if it describes something that pip can install.
_INSTALLABLE = {
    "pyproject.toml": rb"(?m)^\[(?:project|build-system|tool\.poetry)\]",
    "setup.py": rb"\bsetup\s*\(",
    "setup.cfg": rb"(?m)^\[options\]",
}
_SOURCE_FOLDERS = ("src", "lib", "python")
_NOT_SHIPPED = words("""
    benchmark benchmarks bin build demo demos doc docs example examples notebooks scripts test
    tests tools
""")


@dataclass(frozen=True)
class Home:
    """The runtime's module is always `name`, and its folder lies in the package `host`, if any.

    `base` is the folder that is on `sys.path` when the project is in use, with a last slash.
    """

    name: str = SUPPORT_NAME
    base: str = ""
    host: str = ""
    is_installable: bool = False
    # Whether pip also installs files that are not Python, if `MANIFEST.in` names them.
    installs_data: bool = False

    @property
    def module(self) -> str:
        return f"{self.host}._{self.name}" if self.host else self.name

    @property
    def folder(self) -> str:
        return self.base + self.module.replace(".", "/")

    def access(self, path: str, project: Project, is_needed: bool) -> Access:
        """A plain import, unless the file may be loaded while the runtime cannot be found.

        `is_needed` says that the port is sure to have a runtime.
        """
        folder = posixpath.dirname(path)
        locator = posixpath.relpath(f"/{self.folder}/locate.py", f"/{folder}")
        if self.folder == self.name and project.is_package(""):
            # The port is itself a package, and may be imported from the folder above it.
            if not is_needed:
                return Access(self.name, locator)
            if path == "__init__.py":
                return Access(self.name, is_conditional=True, opens_port=True, is_for_others=True)
        if not self.host and posixpath.join(folder, "") == self.base:
            return Access(self.module)
        if not self._is_imported_from_base(path, project):
            return Access(self.name, locator, is_for_others=is_needed and project.is_loader(path))
        is_top_level_too = project.may_be_script(path) or any(
            home == folder and path == posixpath.join(home, f"{name}.py")
            for home, name in project.entrances
        )
        return Access(self.module, locator if is_top_level_too else "", is_conditional=True)

    def _is_imported_from_base(self, path: str, project: Project) -> bool:
        inside = self.base + posixpath.join(self.host.replace(".", "/"), "")
        if not path.startswith(inside) or not path.endswith(".py"):
            return False
        base = self.base.rstrip("/")
        for home, name in project.entrances:
            if home != base and path.startswith(posixpath.join(home, name, "")):
                return False
        top = path.removeprefix(self.base).partition("/")[0]
        if self.host or project.is_package(self.base + top):
            return True
        return (base, top) in project.entrances and path in project.imported_by_others


def choose_home(paths: Collection[str], project: Project, read: Callable[[str], bytes]) -> Home:
    """Beside the project's top-level files, or inside its package if pip can install it."""
    taken = {path.partition("/")[0].casefold() for path in paths}
    name = SUPPORT_NAME
    while name in taken or project.has_module(name) or project.has_module(f"_{name}"):
        name += "_"
    texts = {}
    for file in _INSTALLABLE:
        with contextlib.suppress(OSError):  # Reported when the file's turn comes.
            texts[file] = read(file) if file in paths else b""
    if not any(re.search(_INSTALLABLE[file], text) for file, text in texts.items()):
        return Home(name)
    code = sorted(path for path in project.meets_tensors if path.endswith(".py"))
    bases = (f"{each}/" for each in _SOURCE_FOLDERS if not project.is_package(each))
    base = next((each for each in bases if any(path.startswith(each) for path in code)), "")
    sizes = Counter(filter(None, (_package_of(path, base, project) for path in code)))
    settings = b"\n".join(texts.values())
    title = re.search(rb"""\bname\s*=\s*["']?([\w.-]+)""", settings)
    namesake = title[1].decode().lower().replace("-", "_") if title else ""
    host = max(sizes, key=lambda each: (each.lower() == namesake, sizes[each]), default="")
    choice = re.search(rb"include.package.data\s*=\s*([Tt])?", settings)
    by_default = re.search(rb"(?m)^\[(project|tool\.poetry)\]", settings)
    return Home(name, base, host, True, installs_data=bool(choice[1] if choice else by_default))


def _package_of(path: str, base: str, project: Project) -> str:
    """The dotted name of the outermost package that holds the file, if pip would install it."""
    folders = path.removeprefix(base).split("/")[:-1] if path.startswith(base) else []
    if not folders or folders[0] in _NOT_SHIPPED:
        return ""
    for length in range(1, len(folders) + 1 if base else 2):
        if not folders[length - 1].isidentifier():
            return ""
        if project.is_package(base + "/".join(folders[:length])):
            return ".".join(folders[:length])
    return folders[0] if base else ""
