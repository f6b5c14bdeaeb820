"""Which names to run."""

from collections.abc import Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path

from torchferry.conformance import store
from torchferry.conformance.native import rows
from torchferry.errors import TorchferryError

FOLDER = Path(__file__).parent / "data" / "sets"
TABLES = ("mindspore_tables", "fluid_table")
SETS = ("all", "core", *TABLES, "op_db", "module_db", "foreach", "own", "native")


def name_set(label: str) -> list[str]:
    if label in TABLES:
        lines = (FOLDER / f"{label}.txt").read_text("utf-8").splitlines()
        return [line for line in lines if not line.startswith("#")]
    if label == "native":
        return sorted(rows.entries_by_name())
    if label == "core":
        return sorted({name for table in TABLES for name in name_set(table)})
    return sorted(name for name, origin in store.origins().items() if label in ("all", origin))


def select(names: Sequence[str], patterns: Sequence[str]) -> list[str]:
    """A pattern is a glob over a name or its end: `abs` is the function and the method."""
    chosen = set()
    for pattern in patterns:
        found = [n for n in names if fnmatchcase(n, pattern) or fnmatchcase(n, f"*.{pattern}")]
        if not found:
            near = get_close_matches(pattern if "." in pattern else f"torch.{pattern}", names)
            hint = f" Did you mean {' or '.join(near)}?" if near else ""
            raise TorchferryError(f"no name with samples matches {pattern!r}.{hint}")
        chosen.update(found)
    return sorted(chosen) if patterns else list(names)
