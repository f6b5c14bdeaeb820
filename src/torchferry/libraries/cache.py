"""The folder in which converted libraries, and facts about installed ones, are kept."""

import contextlib
import hashlib
import json
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from torchferry.errors import TorchferryError

_PACKAGE = Path(__file__).parent.parent
# The runtime is among them because the converter reads from it which names a port has.
_RULES = ("scan", "rewrite", "targets", "libraries", "support")
_DAY = 24 * 3600


def cache_home() -> Path:
    shared = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(os.environ.get("TORCHFERRY_CACHE") or Path(shared, "torchferry")).resolve()


@cache
def converter_digest(parts: tuple[str, ...] = _RULES) -> str:
    """Changes whenever the converter's rules do, even within one version of torchferry."""
    digest = hashlib.sha256(repr(sys.version_info[:2]).encode())
    for part in parts:
        for file in sorted((_PACKAGE / part).rglob("*.*")):
            if file.suffix != ".pyc" and file.is_file():
                digest.update(file.relative_to(_PACKAGE).as_posix().encode() + file.read_bytes())
    return digest.hexdigest()


def key_of(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def remembered(key: str, compute: Callable[[], Any]) -> Any:
    """What `compute` returns, kept as JSON. Where nothing can be kept, it is computed each time."""
    file = cache_home() / "facts" / f"{key_of(key, converter_digest(('libraries',)))}.json"
    with contextlib.suppress(OSError, ValueError):
        return json.loads(file.read_bytes())
    value = compute()
    with contextlib.suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        _prune(file.parent)
        partial = file.with_suffix(f".{os.getpid()}.partial")
        partial.write_text(json.dumps(value), encoding="utf-8")
        os.replace(partial, file)
    return value


@contextlib.contextmanager
def building(entry: Path) -> Iterator[Path]:
    """A folder to fill, which becomes `entry` in one step: no run ever sees half of an entry."""
    try:
        entry.parent.mkdir(parents=True, exist_ok=True)
        partial = Path(tempfile.mkdtemp(".partial", dir=entry.parent))
    except OSError as error:
        raise TorchferryError(
            f"cannot write to the cache {entry.parent}: {error.strerror}; set TORCHFERRY_CACHE to"
            " another folder"
        ) from None
    try:
        _prune(entry.parent)
        yield partial
        try:
            partial.rename(entry)
        except OSError:
            if not entry.is_dir():  # Otherwise another run has made the same entry first.
                raise
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def discard(entry: Path) -> None:
    """Renames first, so that a run which is killed here leaves no half of an entry either."""
    doomed = entry.with_name(f"{entry.name}.{os.getpid()}.partial")
    with contextlib.suppress(OSError):
        entry.rename(doomed)
        shutil.rmtree(doomed) if doomed.is_dir() else doomed.unlink()


def _prune(folder: Path) -> None:
    """Drop what killed runs left a day ago, and entries that were last used a month ago."""
    for entry in folder.iterdir():
        with contextlib.suppress(OSError):
            days = 1 if entry.suffix == ".partial" else 30
            if time.time() - entry.stat().st_mtime > days * _DAY:
                discard(entry)
