"""The files of the runtime that a port gets."""

import os
from collections.abc import Iterator
from pathlib import Path

SUPPORT = Path(__file__).parent.parent / "support"


def package_files(target: str, own_package: Path | None) -> Iterator[tuple[str, Path]]:
    """The files of the package that an output gets, by their paths within it."""
    root = own_package or SUPPORT
    if own_package:
        yield "locate.py", SUPPORT / "locate.py"
    for folder, subfolders, names in os.walk(root):
        here = Path(folder).relative_to(root).parts
        wanted = {target} if here == ("_targets",) else set(subfolders) - {"__pycache__"}
        subfolders[:] = sorted(wanted.intersection(subfolders))
        for name in sorted(names):
            if not name.endswith((".pyi", ".pyc")):
                yield "/".join((*here, name)), Path(folder, name)
