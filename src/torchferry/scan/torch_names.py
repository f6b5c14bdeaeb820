"""What PyTorch's modules export, read from a table so that PyTorch need not be installed."""

import re
from functools import cache
from pathlib import Path

_TABLE = Path(__file__).with_name("torch_names.txt")


@cache
def _table() -> str:
    return _TABLE.read_text(encoding="utf-8")


@cache
def _entries(module: str) -> list[str]:
    """A row is a module and its entries: `name` is star-exported, `name=path` has another path."""
    row = re.search(rf"^{re.escape(module)}:(.*)", _table(), re.MULTILINE)
    return row[1].split() if row else []


def star_names(module: str) -> list[str]:
    """The names that `from module import *` binds."""
    if module.partition(".")[0] != "torch":
        return []
    return [entry for entry in _entries(module) if "=" not in entry]


@cache
def usual_path(module: str, name: str) -> str | None:
    """The best-known dotted name of the very same object, if that is another one."""
    prefix = name + "="
    return next((e.removeprefix(prefix) for e in _entries(module) if e.startswith(prefix)), None)
