"""The input's files: which are code, which are copied, and which are left out."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from torchferry.codes import about_file
from torchferry.errors import TorchferryError
from torchferry.findings import Finding
from torchferry.manifest import FILE_NAME, JOURNAL_NAME
from torchferry.scan import words

MAX_COPIED_BYTES = 256 * 2**20
_TOOL_FOLDERS = words("""
    .git .hg .svn __pycache__ .ipynb_checkpoints .mypy_cache .pytest_cache .ruff_cache .tox .nox
    .eggs node_modules
""")
_PYTHON_SUFFIXES = (".py", ".pyw")
_BUILT = words("build dist htmlcov")
_MARKERS = ("pyvenv.cfg", "conda-meta", FILE_NAME, JOURNAL_NAME)
_Matcher = Callable[[str], bool | None]


class Entry(NamedTuple):
    """A `link` points at `link_to`: relative within the output, or absolute into the input."""

    path: str
    kind: Literal["python", "notebook", "data", "link", "folder"]
    size: int = 0
    mode: int = 0o644
    link_to: str = ""


class Tree:
    """Globs in `exclude` are matched relative to the input and to the settings' folder, `home`."""

    def __init__(
        self,
        source: Path,
        output: Path | None,
        exclude: Iterable[str],
        home: Path,
        only_python: bool = False,
    ) -> None:
        self.root = source if source.is_dir() else source.parent
        self.findings: list[Finding] = []
        self._output = output
        self._only_python = only_python
        self._excluded = _matcher(list(exclude), strict=True)
        self._from_home = "".join(part + "/" for part in self.root.relative_to(home).parts)
        if source.is_dir():
            os.listdir(source)  # An unreadable input ends the command; a part of it does not.
            self.entries = sorted(e for e in self._walk() if e.kind == "python" or not only_python)
        else:
            entry = None if self._is_excluded(source.name) else self._file(source.name)
            self.entries = [entry] if entry else []

    def _walk(self) -> Iterator[Entry]:
        pending: list[tuple[str, list[tuple[str, _Matcher]]]] = [("", [])]
        while pending:
            prefix, ignores = pending.pop()
            try:
                children = {child.name: child for child in os.scandir(self.root / prefix)}
            except OSError as error:
                self.findings.append(unreadable(prefix.rstrip("/"), error))
                continue
            if prefix and (reason := _foreign(children)):
                self._leave_out(prefix.rstrip("/"), reason)
                continue
            if prefix and not children:
                yield Entry(prefix.rstrip("/"), "folder")
            if ".gitignore" in children:
                ignores = [(prefix, _gitignore(children[".gitignore"].path)), *ignores]
            for name, child in children.items():
                path = prefix + name
                is_folder = child.is_dir(follow_symlinks=False)
                is_data = "." in name and not name.lower().endswith(_PYTHON_SUFFIXES)
                if self._only_python and is_data and not is_folder:
                    continue
                if (
                    name in _TOOL_FOLDERS
                    or path in (FILE_NAME, JOURNAL_NAME)
                    or self._is_excluded(path + "/" * is_folder)
                ):
                    continue
                if not is_folder:
                    entry = self._link(path) if child.is_symlink() else self._file(path)
                    yield from [entry] if entry else []
                elif self.root / path == self._output:
                    continue
                elif _is_ignored(path + "/", ignores) and not os.path.exists(
                    child.path + "/__init__.py"
                ):
                    yield from self._ignored(path)
                else:
                    pending.append((path + "/", ignores))

    def _is_excluded(self, path: str) -> bool:
        return bool(self._excluded(path) or self._excluded(self._from_home + path))

    def _ignored(self, path: str) -> Iterator[Entry]:
        """Such a folder is most often data, which the port needs and which is too big to copy."""
        folder = self.root / path
        holds_output = self._output and self._output.is_relative_to(folder)
        if holds_output or folder.name in _BUILT or folder.suffix == ".egg-info":
            self._leave_out(path, "A .gitignore file ignores this folder of built files")
        elif reason := _foreign([n for n in _MARKERS if os.path.exists(folder / n)]):
            self._leave_out(path, reason)
        else:
            message = (
                "A .gitignore file ignores this folder, so the output links to it: both sides read"
                " and write the same files, and no code there is converted. Copy it when you move"
                " the output."
            )
            self.findings.append(about_file(path, "not-copied", message))
            yield Entry(path, "link", link_to=os.path.realpath(folder))

    def _leave_out(self, path: str, reason: str) -> None:
        message = f"{reason}, so it is left out. Copy or link it if the port needs it."
        self.findings.append(about_file(path, "not-copied", message))

    def _file(self, path: str) -> Entry | None:
        file = self.root / path
        try:
            status = file.stat()
            if not stat.S_ISREG(status.st_mode):
                self._leave_out(path, "This is a pipe, socket or device")
                return None
            with open(file, "rb") as stream:
                first_line = b"" if file.suffix else stream.readline(200)
        except OSError as error:
            self.findings.append(unreadable(path, error))
            return None
        size, mode = status.st_size, stat.S_IMODE(status.st_mode)
        is_script = first_line.startswith(b"#!") and b"python" in first_line
        if is_script or file.suffix.lower() in _PYTHON_SUFFIXES:
            return Entry(path, "python", size, mode)
        if size > MAX_COPIED_BYTES:
            return self._link_out(path, f"This file is over {MAX_COPIED_BYTES // 2**20} MB")
        return Entry(path, "notebook" if file.suffix.lower() == ".ipynb" else "data", size, mode)

    def _link(self, path: str) -> Entry | None:
        link = self.root / path
        if not os.path.exists(link):
            self._leave_out(path, "This link leads nowhere, or in a loop")
            return None
        real = link.resolve()
        # Linked code becomes a file of its own, as its first line depends on where it is.
        if link.is_file() and (
            link.suffix.lower() in (".py", ".ipynb") or not real.is_relative_to(self.root)
        ):
            return self._file(path)
        if real.is_relative_to(self.root):
            return Entry(path, "link", link_to=os.path.relpath(real, link.parent))
        return self._link_out(
            path, "This link leads out of the input and no code there is converted"
        )

    def _link_out(self, path: str, reason: str) -> Entry:
        message = f"{reason}, so the output links to it. Copy it when you move the output."
        self.findings.append(about_file(path, "not-copied", message))
        return Entry(path, "link", link_to=os.path.realpath(self.root / path))


def unreadable(path: str, error: OSError) -> Finding:
    message = (
        f"This cannot be read ({error.strerror}), so it is left out. Mend that, or exclude it."
    )
    return about_file(path, "unreadable", message)


def _foreign(children: Iterable[str]) -> str:
    if "pyvenv.cfg" in children or "conda-meta" in children:
        return "This is a virtual environment"
    is_output = FILE_NAME in children or JOURNAL_NAME in children
    return "This is the output of an earlier conversion" if is_output else ""


def _is_ignored(path: str, ignores: list[tuple[str, _Matcher]]) -> bool:
    verdicts = (matcher(path.removeprefix(prefix)) for prefix, matcher in ignores)
    return next((verdict for verdict in verdicts if verdict is not None), False)


def _gitignore(file: str) -> _Matcher:
    try:
        lines = Path(file).read_text(encoding="utf-8-sig", errors="replace").splitlines()
    except OSError:
        lines = []
    return _matcher(lines, strict=False)


def _matcher(patterns: list[str], strict: bool) -> _Matcher:
    """True for a path that matches, False for one that a `!` pattern keeps, else None."""
    if not patterns:
        return lambda path: None
    from pathspec import GitIgnoreSpec

    try:
        spec = GitIgnoreSpec.from_lines(pattern.removeprefix("./") for pattern in patterns)
    except ValueError as error:
        if strict:
            raise TorchferryError(f"cannot read a pattern to exclude: {error}") from None
        # Git skips a malformed line too.
        sound = [line for line in patterns if line.strip() != "!" and not line.endswith("\\")]
        return _matcher(sound if sound != patterns else [], strict)
    return lambda path: spec.check_file(path).include
