"""Baidu's published PyTorch to Paddle 1.8 table, with what running each row showed."""

from functools import cache

from torchferry.catalog.tables import Row, shipped

_VERDICTS = {
    "missing": "does not exist in 1.8.5",
    "different function": "is a different function",
    "different arguments": "has other arguments or defaults",
    "": "showed no difference, which does not certify it",
}


@cache
def published() -> dict[str, list[Row]]:
    """The table's rows, by their real PyTorch names."""
    rows: dict[str, list[Row]] = {}
    for row in shipped("fluid-1.8").rows:
        rows.setdefault(row["api"], []).append(row)
    return rows


def verdict(row: Row) -> str:
    """Completes the sentence that starts with the published name."""
    return _VERDICTS[row["verdict"]]


@cache
def successors() -> dict[str, list[str]]:
    """Every fluid name in the table, and the Paddle 3 names that took its place."""
    return {row["fluid"]: row["paddle"].split() for row in shipped("fluid-successors").rows}


def rows_naming(fluid_name: str) -> list[Row]:
    return [row for row in shipped("fluid-1.8").rows if fluid_name in row["published"].split(" / ")]
