"""Names each file before it is written, so that a run which fails leaves a true record.

Without it, the next run would take the files of the failed one for the user's edits. It is removed
once the manifest is written.
"""

import contextlib
import json
from pathlib import Path

from torchferry.manifest import JOURNAL_NAME, is_inside

_VERSION = 1


def note(folder: Path, path: str, digest: str) -> None:
    """Several processes may call this at once."""
    with open(folder / JOURNAL_NAME, "ab", buffering=0) as stream:
        stream.write(b"\n" + json.dumps([_VERSION, path, digest]).encode())


def read_journal(folder: Path) -> set[tuple[str, str]]:
    """Paths, each with a digest that it may have."""
    file, entries = folder / JOURNAL_NAME, set()
    for line in file.read_bytes().splitlines() if file.exists() else ():
        with contextlib.suppress(ValueError, TypeError):  # A full disk cuts a line short.
            version, path, digest = json.loads(line)
            if version == _VERSION and is_inside(path):
                entries.add((path, digest))
    return entries
