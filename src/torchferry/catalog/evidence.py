"""Weighs measurements against a vendor's table: for its version and device, a measurement wins."""

from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

from torchferry.catalog import mindspore
from torchferry.catalog.measured import Measurement, read_table, shipped_tables
from torchferry.errors import TorchferryError
from torchferry.settings import Options

ByName = dict[str, list[Measurement]]


@dataclass(frozen=True)
class Claim:
    """`evidence` says who claims it. `overruled` names a table that says otherwise."""

    works: bool
    evidence: str
    overruled: str = ""


def where_measured(row: Measurement) -> str:
    return f"measured on {row.target} {row.version}, {row.device}"


def dynamic_shapes(api: str, device: str, own: ByName | None = None) -> Claim | None:
    """Whether MindSpore's `api` takes changing shapes. `own` is the user's probe table."""
    shipped = shipped_measurements("mindspore") if device == "cpu" else {}
    return weigh(api, device, (own or {}).get(api) or shipped.get(api, []))


def weigh(api: str, device: str, measured: list[Measurement]) -> Claim | None:
    row = mindspore.dynamic_shapes(api)
    documented = Claim(row.works[device], f"documented in {row.source}") if row else None
    # A call that never ran, at any dtype, was not tried at several shapes either.
    here = [each for each in measured if each.device == device]
    tried = any(each.dynamic_shapes for each in here) or not any(each.matched for each in here)
    if not here or not tried:
        return documented
    works = any(each.dynamic_shapes == "yes" for each in here)
    overruled = documented.evidence if documented and documented.works != works else ""
    return Claim(works, where_measured(here[0]), overruled)


def own_measurements(options: Options) -> ByName:
    """The rows of `--table` for the chosen target and device."""
    if options.table is None:
        return {}
    path = Path(options.table)
    stamp = path.stat().st_mtime_ns if path.exists() else 0
    return _own_measurements(path, stamp, options.to, options.device)


@lru_cache(maxsize=1)
def _own_measurements(path: Path, stamp: int, target: str, device: str | None) -> ByName:
    rows = read_table(path)
    wanted = [row for row in rows if row.target == target and device in (None, row.device)]
    if not wanted:
        held = ", ".join(sorted({f"{row.target} on {row.device}" for row in rows})) or "nothing"
        raise TorchferryError(
            f"{path} measures {held}, not {target}{f' on {device}' if device else ''}."
            " Run `torchferry probe` there, or leave --table out."
        )
    if len({row.device for row in wanted}) > 1:
        raise TorchferryError(f"{path} measures several devices. Choose one with --device.")
    return _by_name(wanted)


@cache
def shipped_measurements(target: str) -> ByName:
    return _by_name([row for path in shipped_tables(target) for row in read_table(path)])


def _by_name(rows: list[Measurement]) -> ByName:
    found: ByName = {}
    for row in rows:
        found.setdefault(row.name, []).append(row)
    return found
