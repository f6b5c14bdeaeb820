"""Converts one library into the cache."""

import contextlib
import hashlib
import json
import os
import re
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from torchferry.findings import Finding
from torchferry.libraries.cache import building, cache_home, converter_digest, discard, key_of
from torchferry.libraries.environment import Library
from torchferry.libraries.needs import is_compiled
from torchferry.libraries.probes import WithinLibrary
from torchferry.libraries.selection import TENSORBOARD_LIBRARY
from torchferry.libraries.survey import survey
from torchferry.rewrite.job import Job
from torchferry.rewrite.output import Output
from torchferry.scan.tree import Entry
from torchferry.settings import Options

_RECORD = "entry.json"
_FORMAT = 1
_LICENCE = re.compile(r"licen[sc]e|copying|notice|authors", re.IGNORECASE)
_METADATA_FILES = ("METADATA", "PKG-INFO", "requires.txt", "entry_points.txt")


@dataclass(frozen=True)
class ConvertedLibrary:
    """`files` maps paths within `folder` to digests. `gaps` are the places that raise if run."""

    folder: Path
    files: dict[str, str]
    gaps: list[str]


def converted(
    library: Library, target: str, package: str, progress: Callable[[int, int], None] | None
) -> ConvertedLibrary:
    key = key_of(_FORMAT, library.fingerprint, target, package, converter_digest())
    entry = cache_home() / "libraries" / f"{library.name}-{library.version}-{target}-{key}"
    if found := _intact(entry):
        return found
    with building(entry) as partial:
        findings = _convert(library, target, package, partial / "files", progress)
        _add_metadata(library, partial / "files")
        files = {
            file.relative_to(partial / "files").as_posix(): digest_of(file)
            for file in (partial / "files").rglob("*")
            if file.is_file()
        }
        gaps = [f"{f.path}:{f.line}: {f.api or f.code}" for f in findings if f.severity == "error"]
        (partial / _RECORD).write_text(json.dumps({"files": files, "gaps": gaps}))
    return ConvertedLibrary(entry / "files", files, gaps)


def library_job(
    library: Library, paths: list[str], target: str, package: str, output: Output | None
) -> tuple[Job, list[Entry]]:
    entries = list(_entries(library, paths))
    within = WithinLibrary(library.modules)
    job = Job.for_library(library.home, entries, Options(target), package, output, within)
    return job, entries


def digest_of(file: str | Path) -> str:
    with open(file, "rb", buffering=0) as stream:
        return hashlib.sha256(stream.read()).hexdigest()


def _intact(entry: Path) -> ConvertedLibrary | None:
    if not entry.exists():
        return None
    with contextlib.suppress(OSError, ValueError, TypeError, AttributeError):
        found = ConvertedLibrary(entry / "files", **json.loads((entry / _RECORD).read_bytes()))
        folder = os.fspath(found.folder)
        if all(digest_of(f"{folder}/{path}") == digest for path, digest in found.files.items()):
            with contextlib.suppress(OSError):  # A cache may be shared, and read-only.
                os.utime(entry)
            return found
    discard(entry)
    return None


def _convert(
    library: Library,
    target: str,
    package: str,
    folder: Path,
    progress: Callable[[int, int], None] | None,
) -> list[Finding]:
    paths = [path for path in library.files if path not in survey(library).binaries]
    job, entries = library_job(library, paths, target, package, Output(folder))
    findings = []
    for count, done in enumerate(job.run(entries), 1):
        findings += done.converted.findings
        if progress:
            progress(count, len(entries))
    # A wheel keeps the shared libraries of its compiled modules in a folder beside them.
    bundled = library.home / f"{library.name.replace('-', '_')}.libs"
    if bundled.is_dir() and any(map(is_compiled, paths)):
        shutil.copytree(bundled, folder / bundled.name)
    if library.name == TENSORBOARD_LIBRARY:
        # It must not hide TensorBoard. Its __init__.py only checks that library's version.
        (folder / "tensorboard/__init__.py").write_bytes(b"")
        (folder / "tensorboard").rename(folder / "_torch_tensorboard")
    return sorted(findings)


def _entries(library: Library, paths: list[str]) -> Iterator[Entry]:
    for path in paths:
        file = library.home / path
        if file.is_file():
            status = file.stat()
            mode = 0o755 if status.st_mode & 0o100 else 0o644
            yield Entry(path, "python" if path.endswith(".py") else "data", status.st_size, mode)


def _add_metadata(library: Library, folder: Path) -> None:
    """What `importlib.metadata` reads, and the licences."""
    if library.metadata is None:
        return
    is_part = library.name == TENSORBOARD_LIBRARY
    place = folder / ("_torch_tensorboard" if is_part else library.metadata.name)
    place.mkdir(exist_ok=True)
    for file in sorted(library.metadata.iterdir()):
        if _LICENCE.match(file.name) and file.is_dir():
            shutil.copytree(file, place / file.name)
        elif _LICENCE.match(file.name) or (file.name in _METADATA_FILES and not is_part):
            shutil.copyfile(file, place / file.name)
    if not is_part:
        (place / "top_level.txt").write_text("".join(f"{name}\n" for name in library.modules))
