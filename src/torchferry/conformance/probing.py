"""`torchferry.probe`: the conformance suite, written as a table."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

from torchferry.catalog.measured import Measurement, format_row, read_table, write_table
from torchferry.conformance import markdown as markdown_table
from torchferry.conformance import store, tally
from torchferry.conformance.names import SETS, name_set, select
from torchferry.conformance.native import rows as native_rows
from torchferry.conformance.runner import (
    ALL_DTYPES,
    DEVICES,
    DTYPES,
    TARGETS,
    NativeRunner,
    Runner,
)
from torchferry.errors import TorchferryError

MAX_DEFAULT_JOBS = 8  # Each holds a framework in memory.


def probe(
    *,
    to: str,
    output: str | os.PathLike[str],
    device: str = "cpu",
    markdown: str | os.PathLike[str] | None = None,
    names: str = "all",
    only: Sequence[str] = (),
    dtypes: Sequence[str] = DTYPES,
    resume: bool = False,
    python: str | None = None,
    jobs: int | None = None,
    progress: Callable[[str, int, int], None] = lambda stage, done, total: None,
) -> list[Measurement]:
    """Measure what works on a target here, write the table to `output`, and return its rows.

    `names` is a set of names, which the globs in `only` narrow. Rows that `output` already has
    for other names stay; with `resume`, so do those for these names. `progress` gets a stage's
    title, how much of it is done, and its size.
    """
    _require(to, "target", TARGETS)
    _require(device, "device", DEVICES)
    _require(names, "set of names", SETS)
    for dtype in _listed(dtypes):
        _require(dtype, "dtype", ALL_DTYPES)
    if jobs is not None and jobs < 1:
        raise TorchferryError("jobs must be at least 1")
    jobs = jobs or (min(os.cpu_count() or 1, MAX_DEFAULT_JOBS) if device == "cpu" else 1)
    table, page = Path(output), Path(markdown or Path(output).with_suffix(".md"))
    if table.resolve() == page.resolve():
        raise TorchferryError(f"the table and the Markdown page cannot both be {table}")
    if page.exists() and not markdown_table.is_ours(page):
        raise TorchferryError(f"{page} exists, and probe did not write it. Choose another name.")
    rows = read_table(table) if table.exists() else []
    chosen = select(_candidates(to, names), _listed(only))
    requests = _requests(chosen, list(dict.fromkeys(_listed(dtypes))))

    with ExitStack() as stack:
        batches = []
        for kind in (NativeRunner, Runner):
            own = [r for r in requests if r[0].startswith("mindspore.") == (kind is NativeRunner)]
            if own:
                batches.append((stack.enter_context(kind(to, python, device, jobs)), own))
        if not batches:
            raise TorchferryError("none of these names has samples for these dtypes")
        setting = (to, batches[0][0].version, device)
        _check_setting(table, rows, setting)
        if not resume:
            again = {request[:2] for request in requests}
            rows = [row for row in rows if (row.name, row.dtype) not in again]
        for path in (table, page):
            path.parent.mkdir(parents=True, exist_ok=True)
        write_table(table, rows)
        for runner, own in batches:
            done = {(row.name, row.dtype) for row in rows}
            left = [request for request in own if request[:2] not in done]
            rows += _measure(runner, left, table, setting, progress)
    if not rows:
        raise TorchferryError("none of these names has samples for these dtypes")
    write_table(table, rows)
    page.write_text(markdown_table.render(rows), "utf-8")
    return read_table(table)


def _listed(values: Sequence[str]) -> Sequence[str]:
    return [values] if isinstance(values, str) else values


def _require(value: str, what: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise TorchferryError(f"probe takes no {what} {value!r}. Choose from {', '.join(choices)}.")


def _candidates(target: str, label: str) -> list[str]:
    if label == "native" and target != "mindspore":
        raise TorchferryError("the native calls are MindSpore's. Use --to mindspore.")
    with_native = target == "mindspore" and label in ("all", "mindspore_tables")
    return name_set(label) + (name_set("native") if with_native else [])


def _requests(names: Sequence[str], dtypes: Sequence[str]) -> list[store.Request]:
    """A native row that takes a single dtype runs at that one, so that no row is left out."""
    requests: list[store.Request] = []
    for name in names:
        entries = native_rows.entries_by_name().get(name)
        fixed = entries[0]["dtypes"].split() if entries else []
        requests += [(name, dtype, None) for dtype in (fixed if len(fixed) == 1 else dtypes)]
    return requests


def _check_setting(table: Path, rows: Sequence[Measurement], setting: tuple[str, str, str]) -> None:
    for row in rows:
        if (found := (row.target, row.version, row.device)) != setting:
            raise TorchferryError(
                f"{table} holds measurements of {' '.join(found)}, and this is"
                f" {' '.join(setting)}. Choose another output."
            )


def _measure(
    runner: Runner,
    requests: Sequence[store.Request],
    table: Path,
    setting: tuple[str, str, str],
    progress: Callable[[str, int, int], None],
) -> list[Measurement]:
    unrecorded = store.missing(requests)
    recorded = iter(range(1, len(unrecorded) + 1))
    store.fill(
        unrecorded,
        runner.jobs,
        lambda: progress("Recording PyTorch", next(recorded), len(unrecorded)),
    )
    rows = []
    # Each row is on disk as soon as it is known, which is what lets a run resume.
    with table.open("a", buffering=1, encoding="utf-8", newline="\n") as stream:
        for done, results in enumerate(runner.run(requests), 1):
            if results:
                rows.append(tally.measurement(results, *setting))
                stream.write(format_row(rows[-1]))
            progress(runner.title, done, len(requests))
    return rows
