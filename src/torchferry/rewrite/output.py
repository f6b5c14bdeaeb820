"""Writes the output folder: whole files or none, and never over the user's edits."""

import contextlib
import glob
import hashlib
import os
import stat
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from torchferry.errors import TorchferryError
from torchferry.manifest import FILE_NAME, JOURNAL_NAME, Manifest, packed, read_manifest
from torchferry.rewrite import journal
from torchferry.rewrite.merging import first_conflict, is_mergeable, merge

_CHUNK = 2**20


class Written(NamedTuple):
    """`digest` and `base` describe the converter's own text, which the user may have edited.

    Such an edit was `kept` as there is nothing new, or `merged` with what is new, or has a
    `conflict` with it at `line`. It is `unmerged` if the new text could not be applied.
    """

    digest: str
    base: str | None = None
    edit: Literal["kept", "merged", "conflict", "unmerged"] | None = None
    line: int = 1


class Output:
    """A folder that `is_port` gets a journal while it is written, and then a manifest."""

    def __init__(self, folder: Path, force: bool = False, is_port: bool = False) -> None:
        if folder.exists() and not folder.is_dir():
            raise TorchferryError(f"{folder} is a file; the output must be a folder")
        self.folder = folder
        self._force = force
        self._is_port = is_port
        self._folders: set[Path] = set()
        self.earlier = Manifest("", None, {})
        try:
            if (folder / FILE_NAME).exists():
                self.earlier = read_manifest(folder)
        except TorchferryError:
            if not force:
                raise
        self.pins = self.earlier.libraries
        self._take_journal()

    def write(
        self, path: str, content: bytes | Path, mode: int = 0o644, keeps_base: bool = False
    ) -> Written:
        """`content` is the bytes themselves, or a file to copy.

        With `keeps_base`, a later run can merge new content with the user's edits of this one.
        """
        file = self._prepare(path)
        text = None
        if keeps_base:
            text = content if isinstance(content, bytes) else content.read_bytes()
        base = packed(text) if text is not None and is_mergeable(text) else None
        if os.path.lexists(file):
            present, wanted = _digest_of(file), _digest(_chunks(content))
            if present == wanted:
                if (file.stat().st_mode ^ mode) & 0o111:
                    file.chmod(mode | 0o200)
                return Written(wanted, base)
            if not self._force and self.is_users(path, present):
                return self._reconcile(path, text, Written(wanted, base))
        return Written(_replace(file, _chunks(content), mode, partial(self._note, path)), base)

    def link(self, path: str, link_to: str) -> Written | None:
        """A real folder stays in the link's place: the user has copied the data there."""
        file = self._prepare(path)
        if os.path.isabs(link_to):
            link_to = os.path.relpath(link_to, file.parent)
        wanted = _link_digest(link_to)
        if file.is_dir() and not file.is_symlink():
            return None
        if os.path.lexists(file):
            present = _digest_of(file)
            if present == wanted:
                return Written(wanted)
            if not self._force and self.is_users(path, present):
                return self._reconcile(path, None, Written(wanted))
            file.unlink()
        self._note(path, wanted)
        file.symlink_to(link_to)
        return Written(wanted)

    def make_folder(self, path: str) -> None:
        self._prepare(path + "/_")

    def is_users(self, path: str, present: str | None = None) -> bool:
        """Whether the file holds something that no run wrote."""
        return (present or _digest_of(self.folder / path)) != self.earlier.files.get(path)

    def remove_stale(self, wanted: Collection[str]) -> None:
        """Remove what an earlier run wrote and this one will not, unless it was edited."""
        for path in self.earlier.files.keys() - wanted:
            file = self.folder / path
            if file.parent.resolve() == file.parent and not self.is_users(path):
                file.unlink()
                # With its compiled file left in it, a folder would still import as a package.
                compiled = file.parent.glob(f"__pycache__/{glob.escape(file.stem)}.*.pyc")
                with contextlib.suppress(OSError):
                    for each in compiled if file.suffix == ".py" else ():
                        each.unlink()
                    (file.parent / "__pycache__").rmdir()
                with contextlib.suppress(OSError):
                    for parent in file.relative_to(self.folder).parents[:-1]:
                        (self.folder / parent).rmdir()
                self._folders.clear()

    def finish(self, manifest: Manifest, written: dict[str, Written], is_complete: bool) -> None:
        """Record what is now in the folder. An incomplete run keeps the earlier records."""
        files = {path: each.digest for path, each in written.items() if each.digest}
        bases = {path: each.base for path, each in written.items() if each.base}
        if not is_complete:
            self._take_journal(files)
            files, bases = self.earlier.files | files, self.earlier.bases | bases
        content = replace(manifest, files=files, bases=bases).to_bytes()
        _replace(self._prepare(FILE_NAME), [content], 0o644, lambda digest: None)
        (self.folder / JOURNAL_NAME).unlink(missing_ok=True)

    def _reconcile(self, path: str, text: bytes | None, new: Written) -> Written:
        """The user has edited the file, and `new` describes what the converter now makes."""
        file, base = self.folder / path, self.earlier.base(path)
        old = Written(self.earlier.files.get(path, ""), self.earlier.bases.get(path))
        can_merge = base is not None and new.base and file.is_file() and not file.is_symlink()
        edited = file.read_bytes() if can_merge else b""
        if line := first_conflict(edited):
            return old._replace(edit="conflict", line=line)
        if new.digest == old.digest:
            return new._replace(edit="kept")
        if base is None or text is None or not can_merge or not is_mergeable(edited):
            return old._replace(edit="unmerged")
        merged = merge(base, edited, text)
        line = first_conflict(merged)
        if line and path.endswith(".ipynb"):  # With markers in it, Jupyter could not open it.
            return old._replace(edit="unmerged")
        _replace(file, [merged], stat.S_IMODE(file.stat().st_mode), lambda digest: None)
        return new._replace(edit="conflict" if line else "merged", line=line or 1)

    def _note(self, path: str, digest: str) -> None:
        if self._is_port:
            journal.note(self.folder, path, digest)

    def _take_journal(self, known: Collection[str] = ()) -> None:
        for path, digest in journal.read_journal(self.folder):
            if path not in known and _digest_of(self.folder / path) == digest:
                self.earlier.files[path] = digest

    def _prepare(self, path: str) -> Path:
        file = self.folder / path
        if file.parent not in self._folders:
            # A link that an earlier run made may lead into the input.
            if file.parent.resolve() != file.parent:
                raise TorchferryError(
                    f"{file.parent} is behind a link; remove the link and run again"
                )
            file.parent.mkdir(parents=True, exist_ok=True)
            self._folders.add(file.parent)
        return file


def _replace(
    file: Path, chunks: Iterable[bytes], mode: int, announce: Callable[[str], None]
) -> str:
    """`announce` is given the new digest just before the file takes its place."""
    unfinished = file.with_name(f".torchferry-{os.getpid()}.partial")
    digest = hashlib.sha256()
    try:
        with open(
            unfinished, "wb", opener=lambda name, flags: os.open(name, flags, mode | 0o200)
        ) as out:
            for chunk in chunks:
                digest.update(chunk)
                out.write(chunk)
        announce(digest.hexdigest())
        os.replace(unfinished, file)
    except BaseException as error:
        unfinished.unlink(missing_ok=True)
        if isinstance(error, OSError):
            raise TorchferryError(f"cannot write {file}: {error.strerror}") from None
        raise
    return digest.hexdigest()


def _chunks(content: bytes | Path) -> Iterator[bytes]:
    if isinstance(content, bytes):
        yield content
        return
    with open(content, "rb") as stream:
        while chunk := stream.read(_CHUNK):
            yield chunk


def _digest(chunks: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
    return digest.hexdigest()


def _link_digest(link_to: str) -> str:
    return _digest([b"link:", os.fsencode(link_to)])


def _digest_of(file: Path) -> str:
    if file.is_symlink():
        return _link_digest(os.readlink(file))
    return _digest(_chunks(file)) if file.is_file() else "not a file"
