"""What MindSpore's tables say about dynamic shapes in PyNative mode, by API and device."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from torchferry.catalog.tables import releases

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
