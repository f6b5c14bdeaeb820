"""Turn vendors' files into the catalog's tables. `python -m torchferry.catalog` runs them."""

from dataclasses import dataclass, field
from pathlib import Path

from torchferry.catalog.tables import Table
from torchferry.errors import TorchferryError


@dataclass
class Imported:
    """Tables by file name, and each row that could not be read, as `file:line: why`."""

    tables: dict[str, Table] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    def report(self, path: Path, line: int, why: str) -> None:
        self.problems.append(f"{path.name}:{line}: {why}")


def numbered_lines(path: Path) -> list[tuple[int, str]]:
    try:
        return list(enumerate(path.read_text(encoding="utf-8-sig").split("\n"), 1))
    except UnicodeDecodeError as error:
        raise TorchferryError(f"{path} is not UTF-8 text.") from error
