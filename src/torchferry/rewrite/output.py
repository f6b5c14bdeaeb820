"""Writes the output folder: whole files or none, and never over the user's edits."""

import contextlib
import hashlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from torchferry.errors import TorchferryError
from torchferry.manifest import FILE_NAME, Manifest, read_manifest

_CHUNK = 2**20


class Written(NamedTuple):
    """`kept` means that the file was left alone, as it holds something that we did not write."""

    digest: str
    kept: bool = False


class Output:
    def __init__(self, folder: Path, force: bool = False) -> None:
        if folder.exists() and not folder.is_dir():
            raise TorchferryError(f"{folder} is a file; the output must be a folder")
        self.folder = folder
        self._force = force
        self._folders: set[Path] = set()
        self._earlier: dict[str, str] = {}
        self.pins: dict[str, str] = {}
        try:
            if (folder / FILE_NAME).exists():
                earlier = read_manifest(folder)
                self._earlier, self.pins = earlier.files, earlier.libraries
        except TorchferryError:
            if not force:
                raise

    def write(self, path: str, content: bytes | Path, mode: int = 0o644) -> Written:
        """`content` is the bytes themselves, or a file to copy."""
        file = self._prepare(path)
        if os.path.lexists(file):
            present, wanted = _digest_of(file), _digest(_chunks(content))
            if present == wanted:
                if (file.stat().st_mode ^ mode) & 0o111:
                    file.chmod(mode | 0o200)
                return Written(wanted)
            if self._is_users(path, present):
                return Written(self._earlier.get(path, ""), kept=True)
        return Written(_replace(file, _chunks(content), mode))

    def link(self, path: str, link_to: str) -> Written:
        file = self._prepare(path)
        if os.path.isabs(link_to):
            link_to = os.path.relpath(link_to, file.parent)
        if os.path.lexists(file):
            present = _digest_of(file)
            if present != _link_digest(link_to) and self._is_users(path, present):
                return Written(self._earlier.get(path, ""), kept=True)
            file.unlink()
        file.symlink_to(link_to)
        return Written(_link_digest(link_to))

    def make_folder(self, path: str) -> None:
        self._prepare(path + "/_")

    def finish(self, manifest: Manifest, is_complete: bool) -> None:
        """Remove what an earlier run wrote and this one did not, then record the rest."""
        files = {path: digest for path, digest in manifest.files.items() if digest}
        for path, digest in self._earlier.items():
            file = self.folder / path
            if path in files:
                continue
            if not is_complete:
                files[path] = digest
            elif file.parent.resolve() == file.parent and _digest_of(file) == digest:
                file.unlink()
                with contextlib.suppress(OSError):
                    for parent in file.relative_to(self.folder).parents[:-1]:
                        (self.folder / parent).rmdir()
        content = replace(manifest, files=files).to_bytes()
        _replace(self._prepare(FILE_NAME), [content], 0o644)

    def _is_users(self, path: str, present: str) -> bool:
        return not self._force and present != self._earlier.get(path)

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


def _replace(file: Path, chunks: Iterable[bytes], mode: int) -> str:
    partial = file.with_name(f".torchferry-{os.getpid()}.partial")
    digest = hashlib.sha256()
    try:
        with open(
            partial, "wb", opener=lambda name, flags: os.open(name, flags, mode | 0o200)
        ) as out:
            for chunk in chunks:
                digest.update(chunk)
                out.write(chunk)
        os.replace(partial, file)
    except BaseException as error:
        partial.unlink(missing_ok=True)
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
