"""Samples that are known to crash or to be wrong on a target, each with its reason."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from torchferry.errors import TorchferryError

FOLDER = Path(__file__).parent / "data" / "expected"


@dataclass(frozen=True)
class ExpectedFailure:
    """`when` is a regular expression, searched for in a sample's one-line description."""

    name: str
    dtypes: tuple[str, ...]
    when: str
    reason: str

    def covers(self, name: str, dtype: str, description: str) -> bool:
        return (
            name == self.name and dtype in self.dtypes and bool(re.search(self.when, description))
        )


@cache
def expected_failures(target: str) -> tuple[ExpectedFailure, ...]:
    path = FOLDER / f"{target}.tsv"
    lines = path.read_text("utf-8").splitlines() if path.exists() else []
    failures: list[ExpectedFailure] = []
    for number, line in enumerate(lines, 1):
        if not line or line.startswith("#"):
            continue
        cells = line.split("\t")
        if len(cells) != 4 or not all(cells):
            raise TorchferryError(f"{path}:{number}: expected names, dtypes, pattern and reason.")
        names, dtypes, when, reason = cells
        failures += (
            ExpectedFailure(name, tuple(dtypes.split()), when, reason) for name in names.split()
        )
    return tuple(failures)
