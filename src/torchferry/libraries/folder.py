"""Writes the port's folder of libraries, and never over a file that the user has edited."""

import contextlib
import json
import os
import shutil
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from torchferry.errors import TorchferryError
from torchferry.libraries.converting import ConvertedLibrary, digest_of

GAPS = "unsupported.txt"
_RECORD = "files.json"
_FORMAT = 1


def fill(folder: Path, libraries: Iterable[ConvertedLibrary], force: bool) -> list[str]:
    """Make `folder` hold these libraries and no others. Returns the edited files, which stay."""
    libraries = list(libraries)
    if not libraries and not (folder / _RECORD).exists():
        return []
    wanted = {
        path: (f"{library.folder}/{path}", digest)
        for library in libraries
        for path, digest in library.files.items()
    }
    try:
        return _fill(folder, wanted, [gap for each in libraries for gap in each.gaps], force)
    except OSError as error:
        raise TorchferryError(f"cannot write {error.filename}: {error.strerror}") from None


def _fill(
    folder: Path, wanted: dict[str, tuple[str, str]], gaps: list[str], force: bool
) -> list[str]:
    ours = _read_record(folder)
    # Until the last file is written, each may be as this run or as an earlier one wrote it.
    for path, (_, digest) in wanted.items():
        ours[path] = sorted({*ours.get(path, ()), digest})
    _write_record(folder, ours)
    kept, made = [], set()
    partial = f"{folder}/.partial"
    for path, digests in ours.items():
        file = f"{folder}/{path}"  # With thousands of files, `Path` costs as much as copying.
        if (parent := os.path.dirname(file)) not in made:
            if os.path.realpath(parent) != parent:
                raise TorchferryError(f"{parent} is behind a link; remove the link")
            os.makedirs(parent, exist_ok=True)
            made.add(parent)
        present = digest_of(file) if os.path.exists(file) else None
        source, new = wanted.get(path, (None, None))
        if present == new:
            continue
        if present and present not in digests and not force:
            kept.append(path)
        elif source is None:
            os.unlink(file)
        else:
            shutil.copy(source, partial)
            os.replace(partial, file)
    record = {path: [digest] for path, (_, digest) in wanted.items()}
    _write_record(folder, record | {path: ours[path] for path in kept})
    (folder / GAPS).write_text("".join(f"{gap}\n" for gap in gaps), encoding="utf-8")
    if not wanted and not kept:
        (folder / GAPS).unlink()
        (folder / _RECORD).unlink()
    stale = {above for path in ours.keys() - wanted.keys() for above in Path(path).parents}
    for above in sorted(stale, reverse=True):
        shutil.rmtree(folder / above / "__pycache__", ignore_errors=True)
        with contextlib.suppress(OSError):
            (folder / above).rmdir()
    return kept


def _read_record(folder: Path) -> dict[str, list[str]]:
    """Without a sound record, every file that differs counts as the user's."""
    try:
        files = dict(json.loads((folder / _RECORD).read_bytes())["files"])
    except (OSError, ValueError, KeyError, TypeError):
        return {}
    inside = (p for p in files if not p.startswith("/") and ".." not in PurePosixPath(p).parts)
    return {path: files[path] for path in inside}


def _write_record(folder: Path, files: dict[str, list[str]]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    content = {"version": _FORMAT, "files": dict(sorted(files.items()))}
    (folder / ".partial").write_text(json.dumps(content, indent=0))
    os.replace(folder / ".partial", folder / _RECORD)
