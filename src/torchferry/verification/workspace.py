"""Scratch copies for scripts to run in, so that none writes over a checkpoint of the user's."""

import contextlib
import glob
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from torchferry.errors import TorchferryError

MAX_BYTES = 2 * 2**30
MAX_FILES = 100_000
NOT_NEEDED = {".git", ".hg", ".mypy_cache", ".ruff_cache", "node_modules"}
# How many folders up `../data` can still be reached.
ANCESTORS = 2
MAX_NEIGHBOURS = 1000
# A script that backs up its source writes the port's on one side, and the original's on the other.
SOURCE = re.compile(r"\.py[ic]?$|/torchferry\.json$")


@dataclass
class Workspace:
    """`linked` holds absolute paths that are too big to copy, and that scripts only read.

    `cwd` is where scripts run, from the root.
    """

    scratch: Path
    source: Path
    port: Path
    linked: Sequence[Path]
    cwd: str = "."
    _copies: int = field(default=0, init=False)

    def make(self, is_port: bool, arguments: Sequence[str]) -> tuple[Path, list[str]]:
        """A fresh copy of one side, and the script's arguments with their paths led into it."""
        self._copies += 1
        home = self.scratch / f"run{self._copies}"
        trees = [self.port, self.source] if is_port else [self.source]
        root = home.joinpath(*["up"] * ANCESTORS, self.source.name or "root")
        self._copy(trees[0], root)
        if is_port:
            self._copy(self.source, root, data_only=True)
        for level in range(ANCESTORS):
            for tree in reversed(trees):
                if level < len(tree.parents):
                    _link_entries(tree.parents[level], root.parents[level])
        return root, [self._redirect(argument, root, home) for argument in arguments]

    def _redirect(self, argument: str, root: Path, home: Path) -> str:
        """Gives each run its own copy of a file or folder that an argument names."""
        option, equals, value = argument.rpartition("=")
        if not (os.path.isabs(value) or value.startswith(("../", "~/"))):
            return argument
        path = Path(os.path.abspath(self.source / self.cwd / os.path.expanduser(value)))
        if not _is_place_for_files(path) or self._is_linked(path):
            return argument
        tree = next((t for t in (self.port, self.source) if path.is_relative_to(t)), None)
        copy = root / path.relative_to(tree) if tree else home.joinpath("outside", *path.parts[1:])
        if tree is None:
            copy.parent.mkdir(parents=True, exist_ok=True)
            # A name may be the stem of several files, as `corpus` is of `corpus.train`.
            for named in (path, *path.parent.glob(glob.escape(path.name) + ".*")):
                self._copy(named, copy.with_name(named.name))
        return f"{option}{equals}{copy}{os.sep * value.endswith(os.sep)}"

    def _is_linked(self, path: Path) -> bool:
        # The port may hold a link to a folder of the source's.
        places = (path, path.resolve()) if self.linked else ()
        return any(place.is_relative_to(linked) for place in places for linked in self.linked)

    def _copy(self, origin: Path, destination: Path, data_only: bool = False) -> None:
        """With `data_only`, adds what `convert` left behind: ignored folders and large data."""
        entries = []
        total = 0
        for path in self._walk(origin, ()):
            target = destination / path.relative_to(origin)
            if os.path.lexists(target) or (data_only and path.suffix in (".py", ".pyc")):
                continue
            if path.is_file() and not self._is_linked(path):
                total += path.stat().st_size
            entries.append((path, target))
            if total > MAX_BYTES or len(entries) > MAX_FILES:
                raise TorchferryError(
                    f"scripts run in a scratch copy, and {origin} is too big to copy (over "
                    f"{MAX_BYTES >> 30} GiB or {MAX_FILES:,} files, reached at {path}). "
                    "Name what the script only reads with --link"
                )
        for path, target in entries:
            target.parent.mkdir(parents=True, exist_ok=True)
            if self._is_linked(path):
                target.symlink_to(path)
            elif path.is_dir():
                target.mkdir(exist_ok=True)
            else:
                # If the script needs a file that cannot be read, it will say so itself.
                with contextlib.suppress(PermissionError):
                    shutil.copy2(path, target)

    def _walk(self, path: Path, above: tuple[Path, ...]) -> Iterator[Path]:
        """Follows symbolic links, since a script could write through one."""
        if self._is_linked(path) or path.is_file():
            yield path
        elif path.is_dir() and os.access(path, os.R_OK | os.X_OK):
            real = path.resolve()
            another_tree = above and real in (self.scratch, self.port, self.source)
            encloses = any(folder.is_relative_to(real) for folder in above)
            if another_tree or encloses or (path / "pyvenv.cfg").exists():
                return
            yield path
            for child in sorted(path.iterdir()):
                if child.name not in NOT_NEEDED:
                    yield from self._walk(child, (*above, real))


def home_of(root: Path) -> Path:
    """The folder that holds a copy, and the copies of what its arguments name."""
    return root.parents[ANCESTORS]


def stamps_under(home: Path) -> dict[Path, tuple[int, int]]:
    """The size and time of each file that a script might write. It only reads through links."""
    found = {}
    for parent, _, names in os.walk(home):
        for path in (Path(parent, name) for name in names):
            if not SOURCE.search(path.as_posix()) and path.is_file() and not path.is_symlink():
                status = path.stat()
                found[path] = status.st_size, status.st_mtime_ns
    return found


def _is_place_for_files(path: Path) -> bool:
    """Tells a path from a device, or from text that happens to begin with a slash."""
    if len(path.parts) < 2 or path.parts[1] in ("dev", "proc", "sys"):
        return False
    return os.path.exists(Path(*path.parts[:2]))


def _link_entries(folder: Path, copy: Path) -> None:
    with contextlib.suppress(OSError):
        for name in os.listdir(folder)[:MAX_NEIGHBOURS]:
            if not os.path.lexists(copy / name):
                (copy / name).symlink_to(folder / name)
