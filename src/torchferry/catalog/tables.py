"""The catalog's file format: `# key: value` lines, a row of column names, tab-separated rows."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from torchferry.errors import TorchferryError

DATA = Path(__file__).parent / "data"
FORMAT = 1
Row = dict[str, str]


@dataclass(frozen=True)
class Table:
    """`about` holds the header, which names at least the `source` and its `licence`."""

    about: Mapping[str, str]
    rows: list[Row]

    @property
    def credit(self) -> str:
        return f"{self.about['source']}, {self.about['licence']}"


def read_table(path: Path) -> Table:
    about: dict[str, str] = {}
    lines = []
    for line in path.read_text(encoding="utf-8").splitlines():
        if line.startswith("# "):
            key, _, value = line[2:].partition(": ")
            about[key] = value
        elif line:
            lines.append(line.split("\t"))
    if about.get("format") != str(FORMAT):
        raise TorchferryError(
            f"{path} has table format {about.get('format')}, and this torchferry reads {FORMAT}. "
            "Upgrade torchferry, or import the table again."
        )
    columns, blank = lines[0], [""] * len(lines[0])
    return Table(about, [dict(zip(columns, cells + blank, strict=False)) for cells in lines[1:]])


def write_table(path: Path, table: Table) -> None:
    """Rows are sorted, so that importing a new release changes only the lines that changed."""
    header = [f"# {key}: {value}" for key, value in {"format": FORMAT, **table.about}.items()]
    rows = sorted("\t".join(row.values()).rstrip("\t") for row in table.rows)
    lines = [*header, "\t".join(table.rows[0]), *rows]
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8", newline="\n")


@cache
def shipped(name: str) -> Table:
    return read_table(DATA / f"{name}.tsv")


@cache
def releases(prefix: str) -> list[Table]:
    """Every shipped table whose name is `prefix` and a version, oldest first."""
    tables = (shipped(path.stem) for path in sorted(DATA.glob(f"{prefix}-[0-9]*.tsv")))
    return sorted(tables, key=lambda table: parse_version(table.about["version"]))


def parse_version(text: str) -> tuple[int, int, int]:
    """`2.7`, `2.7.1` and `2.7.1+cpu` as numbers that compare."""
    found = re.fullmatch(r"v?(\d+)\.(\d+)(?:\.(\d+))?(?:[+.a-z][\w.+]*)?", text.strip())
    if not found:
        raise TorchferryError(f"{text!r} is not a version. Write it like 2.9 or 2.7.1.")
    return int(found[1]), int(found[2]), int(found[3] or 0)


def listing(items: Iterable[str], conjunction: str = "and") -> str:
    """`a`, `a and b`, `a, b and c`."""
    *others, last = list(items) or [""]
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())
