"""A project's converted files, in one file of the cache, and whether they are still current.

Nothing here loads the converter, so a run that finds no change starts quickly.
"""

import contextlib
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from torchferry.libraries.cache import building, cache_home, converter_digest, key_of
from torchferry.scan.tree import Tree
from torchferry.settings import Options

# What `refresh` returns, and `boot/_torchferry_hooks.py` reads.
Snapshot = dict[str, Any]
_FORMAT = 1


def current_snapshot(root: Path, options: Options, home: Path) -> tuple[Path, Snapshot]:
    """The snapshot's file and its content. `home` is the folder of the project's settings."""
    folder = cache_home() / "runs" / key_of(_FORMAT, root, options)
    if not folder.is_dir():
        with building(folder):
            pass
    file, earlier = folder / "snapshot.json", {}
    with contextlib.suppress(OSError, ValueError):
        earlier = json.loads(file.read_bytes())
    tree = Tree(root, cache_home(), options.exclude, home, only_python=True)
    # Taken before any file is read, so that an edit made meanwhile is seen by the next run.
    sources = key_of(converter_digest(), _states(root / entry.path for entry in tree.entries))
    if earlier.get("sources") == sources and _is_intact(earlier):
        for used in (folder, Path(earlier["runtime"]).parent):
            os.utime(used)  # The cache drops what has not been used for a month.
        return file, earlier
    from torchferry.running.refreshing import refresh

    snapshot = refresh(tree, options, earlier.get("files", {}))
    snapshot |= {"sources": sources, "installed": _installed(snapshot)}
    unfinished = file.with_suffix(f".{os.getpid()}.partial")
    unfinished.write_text(json.dumps(snapshot), encoding="utf-8")
    os.replace(unfinished, file)
    return file, snapshot


def _is_intact(snapshot: Snapshot) -> bool:
    return os.path.isdir(snapshot["runtime"]) and snapshot["installed"] == _installed(snapshot)


def _installed(snapshot: Snapshot) -> str:
    """Changes when a package is installed or removed, or a carried library is edited."""
    return key_of(os.environ.get("PYTHONPATH"), _states(snapshot["watched"]))


def _states(paths: Iterable[str | Path]) -> list[object]:
    states: list[object] = []
    for path in paths:
        with contextlib.suppress(OSError):
            status = os.stat(path)
            states.append((str(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return states
