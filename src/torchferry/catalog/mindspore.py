"""What MindSpore's tables say about dynamic shapes in PyNative mode, by API and device."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from torchferry.catalog.tables import releases, shipped

DEVICES = ("ascend", "gpu", "cpu")


@dataclass(frozen=True)
class DynamicShapes:
    """One row. `api` may be a namespace, since some rows cover all of one."""

    api: str
    works: Mapping[str, bool]
    source: str


@cache
def rows() -> dict[str, DynamicShapes]:
    """Each API's row in the newest release that lists it."""
    return {
        row["api"]: DynamicShapes(row["api"], {d: row[d] == "yes" for d in DEVICES}, table.credit)
        for table in releases("mindspore")
        for row in table.rows
    }


def dynamic_shapes(api: str) -> DynamicShapes | None:
    """None means unlisted, which is unverified."""
    return rows().get(api) or rows().get(api.rpartition(".")[0])


def fallback(api: str) -> str | None:
    """torchferry's stand-in for a function or layer that the first tables mark ❌ somewhere."""
    return f"torchferry.{api}" if api in _with_fallbacks() else None


@cache
def _with_fallbacks() -> frozenset[str]:
    tables = (shipped("mindspore-2.0-func"), shipped("mindspore-2.3-nn"))
    return frozenset(row["api"] for table in tables for row in table.rows if "no" in row.values())
