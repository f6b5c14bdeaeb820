"""Counts results: as measurements, as headline figures, and against the expected failures."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from torchferry.catalog.measured import Measurement
from torchferry.conformance.expected import ExpectedFailure
from torchferry.conformance.names import TABLES, name_set
from torchferry.conformance.runner import Result
from torchferry.conformance.worker.samples import CRASH, MATCH, REFUSED, WRONG

WORST_FIRST = (WRONG, CRASH, REFUSED)
REASON_LENGTH = 160


def measurement(results: Sequence[Result], target: str, version: str, device: str) -> Measurement:
    """`results` are those of one name and dtype."""
    count = Counter(result.outcome for result in results)
    failures = [
        result for outcome in WORST_FIRST for result in results if result.outcome == outcome
    ]
    return Measurement(
        name=results[0].name,
        target=target,
        version=version,
        device=device,
        dtype=results[0].dtype,
        samples=len(results),
        matched=count[MATCH],
        refused=count[REFUSED],
        crashed=count[CRASH],
        wrong=count[WRONG],
        dynamic_shapes=_dynamic_shapes(results),
        reason=_reason(failures[0]) if failures else "",
    )


def _reason(result: Result) -> str:
    # The table is shared, and a framework's message may hold this machine's paths.
    detail = re.sub(r"(?<![\w.])(/[\w.+-]+){2,}/", "", result.detail)[:REASON_LENGTH]
    if result.outcome == REFUSED:
        return detail
    return f"{detail} in: {result.description[:REASON_LENGTH]}"


def _dynamic_shapes(results: Sequence[Result]) -> str:
    """A layer is judged by its reused instances. A function is reused by all of its samples."""
    if reused := [result for result in results if result.reused]:
        return "yes" if all(result.outcome == MATCH for result in reused) else "no"
    if len({result.shapes for result in results}) < 2 or results[0].origin == "module_db":
        return ""
    matched = {result.shapes for result in results if result.outcome == MATCH}
    if any(result.outcome in (WRONG, CRASH) for result in results) or not matched:
        return "no"
    return "yes" if len(matched) > 1 else ""


def counts(rows: Sequence[Measurement]) -> str:
    failed = {
        WRONG: sum(row.wrong for row in rows),
        CRASH: sum(row.crashed for row in rows),
        REFUSED: sum(row.refused for row in rows),
    }
    others = "".join(f", {count} {outcome}" for outcome, count in failed.items() if count)
    return f"{sum(row.matched for row in rows)}/{sum(row.samples for row in rows)} match{others}"


def figures(rows: Sequence[Measurement]) -> Iterator[str]:
    """A line for each dtype: of the whole, and of each set of names that `rows` cover."""
    ran = {row.name for row in rows}
    whole_shown = False
    for label in ("core", *TABLES, "op_db", "module_db", "native", "total"):
        if label.endswith("_db") and len(ran) < len(name_set("core")):
            continue  # Knowing these sets may mean starting PyTorch.
        names = ran if label == "total" else set(name_set(label))
        # Many of op_db's names have no samples at a given dtype.
        if len(names & ran) < len(names) * (0.9 if label.endswith(("_db", "native")) else 1):
            continue
        group = [row for row in rows if row.name in names]
        if label == "total" and whole_shown:
            return
        whole_shown |= len(group) == len(rows)
        dtypes = sorted({row.dtype for row in group})
        for dtype in dtypes:
            yield _figure(f"{label}, {dtype}", [row for row in group if row.dtype == dtype])
        if len(dtypes) > 1:
            yield _figure(f"{label}, every dtype", group)


def _figure(label: str, rows: Sequence[Measurement]) -> str:
    names = {row.name for row in rows}
    whole = names - {row.name for row in rows if row.verdict != "match"}
    share = sum(row.matched for row in rows) / sum(row.samples for row in rows)
    return f"{label}: {share:.2%} ({counts(rows)}); {len(whole)}/{len(names)} names match in full"


def failure_groups(results: Sequence[Result]) -> list[list[Result]]:
    """Failures that differ only in their numbers belong together. The worst kinds come first."""
    groups = defaultdict(list)
    for result in results:
        if result.outcome != MATCH:
            kind = re.sub(r"\[[^\]]*\]|-?\d[\d.e+-]*", "", result.detail)[:80]
            groups[WORST_FIRST.index(result.outcome), kind].append(result)
    ordered = sorted(groups.items(), key=lambda item: (item[0][0], -len(item[1])))
    return [sorted(group, key=lambda result: len(result.description)) for _, group in ordered]


def unexpected(results: Sequence[Result], known: Sequence[ExpectedFailure]) -> list[Result]:
    """Crashes and wrong answers with no stated reason. A refusal states its own."""
    return [
        result
        for result in results
        if result.outcome in (WRONG, CRASH)
        and not any(entry.covers(result.name, result.dtype, result.description) for entry in known)
    ]


def now_passing(results: Sequence[Result], known: Sequence[ExpectedFailure]) -> list[str]:
    """The entries that no longer cover a failure. `results` hold every sample of their names."""
    ran = {(result.name, result.dtype) for result in results}
    failures = [result for result in results if result.outcome in (WRONG, CRASH)]
    return [
        f"{entry.name} {dtype} {entry.when}"
        for entry in known
        for dtype in entry.dtypes
        if (entry.name, dtype) in ran
        and not any(
            r.dtype == dtype and entry.covers(r.name, dtype, r.description) for r in failures
        )
    ]
