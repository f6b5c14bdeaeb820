"""The result of `verify` as text, JSON and HTML."""

import json
import math
import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import click

from torchferry.findings import Finding
from torchferry.report import charts
from torchferry.report.pages import render_page
from torchferry.verification.result import Case, Divergence, Step, Verification

VERSION = 1
RESULTS = ("output", "buffer", "input gradient", "parameter gradient")
LEVELS = {"match": "ok", "partial": "warning", "mismatch": "error", "failed": "error"}
HEADLINES = {
    "match": "The port matches PyTorch",
    "partial": "The port matches PyTorch as far as it could be compared",
    "mismatch": "The port does not match PyTorch",
    "failed": "The original does not run, so the port is not verified",
}
COLOURS = {"ok": "green", "warning": "yellow", "error": "red", "note": "cyan"}
MAX_STEP_ROWS = 10
MAX_LISTED = 8
# What tells apart findings that say the same thing: names, shapes and numbers.
PARTICULARS = re.compile(r"\[[\d, ]*\](?:(?:,| and|, and) \[[\d, ]*\])*|\w+(?:\.\w+)+|\d+")


def as_json(result: Verification) -> str:
    content = {"version": VERSION, "ok": result.ok, **asdict(result)}
    content["seconds_per_step"] = result.seconds_per_step
    return json.dumps(_for_json(content), indent=1)


def _for_json(value: Any) -> Any:
    """JSON has no infinity or NaN, and no objection to a key named `class`."""
    if isinstance(value, dict):
        return {"class" if k == "class_name" else k: _for_json(v) for k, v in value.items()}
    if isinstance(value, list):
        return [_for_json(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def as_text(result: Verification) -> str:
    lines = details(result, RESULTS)
    if covered := list(_covered(result)):
        lines += [click.style("Covered", bold=True), *map(_indented, covered), ""]
    return concluded(lines, result, f"{HEADLINES[result.status]}{_extent(result)}.")


def concluded(lines: list[str], result: Verification, headline: str) -> str:
    last = click.style(headline, COLOURS[LEVELS[result.status]], bold=True)
    return "\n".join([*lines, last]).encode(errors="backslashreplace").decode()


def details(result: Verification, kinds: Sequence[str]) -> list[str]:
    """The tables, the findings and the first divergence. Cases show these `kinds` of result."""
    lines = [f"{result.subject}: {_frameworks(result)}", ""]
    if result.cases:
        lines += _table(["case", *kinds, ""], _case_rows(result, kinds))
    if result.steps:
        header = ["step", "PyTorch loss", "port loss", "difference", "weights"]
        lines += _table(header, [_step_row(step) for step in _some_steps(result)])
    if result.tolerances:
        lines += [f"Tolerances: {_tolerances(result)}", ""]
    if times := _times(result):
        lines += [times, ""]
    for finding, others in _grouped(result):
        label = click.style(f"{finding.severity}[{finding.code}]", COLOURS[finding.severity])
        lines += [f"{label} {finding.path}:{finding.line}", _indented(finding.message)]
        lines += [_indented(others), ""] if others else [""]
    if divergence := result.first_divergence:
        lines += [click.style("First divergence", bold=True), _indented(divergence.message)]
        lines += [f"  {name + ':':<9} {value}" for name, value in _facts(divergence)]
        lines += ["", textwrap.indent(divergence.log, "  | "), ""] if divergence.log else [""]
    return lines


def as_html(result: Verification) -> str:
    divergence, steps = result.first_divergence, result.steps
    marker = divergence.step if divergence else None
    losses = {
        "PyTorch": [step.original_loss for step in steps],
        result.target: [step.port_loss for step in steps],
    }
    errors: dict[str, Sequence[float | None]] = {
        "loss": [_loss_difference(step) for step in steps],
        "weights": [step.parameter_error for step in steps],
    }
    return render_page(
        "verification.html",
        result=result,
        level=LEVELS[result.status],
        headline=HEADLINES[result.status] + _extent(result),
        frameworks=_frameworks(result),
        tolerances=_tolerances(result),
        tolerance=max(result.tolerances.values(), default=0),
        facts=list(_facts(divergence)) if divergence else [],
        findings=_grouped(result),
        covered=list(_covered(result)),
        times=_times(result),
        kinds=RESULTS,
        case_rows=_case_rows(result),
        step_rows=[_step_row(step) for step in steps],
        losses=charts.lines(losses, marker),
        errors=charts.lines(errors, marker, logarithmic=True),
        number=_error,
        bar=charts.bar_length,
    )


def _grouped(result: Verification) -> list[tuple[Finding, str]]:
    """The first of each kind of finding, with a sentence on the others like it."""
    groups: dict[tuple[str, str, str], list[Finding]] = {}
    for finding in result.findings:
        if finding.severity != "error" or result.first_divergence is None:
            key = finding.severity, finding.code, PARTICULARS.sub("", finding.message)
            groups.setdefault(key, []).append(finding)
    shown = []
    for first, *others in groups.values():
        if len(others) < 2:
            shown += [(finding, "") for finding in (first, *others)]
            continue
        places = _some(list(dict.fromkeys(f"{each.path}:{each.line}" for each in others)))
        shown.append((first, f"{len(others)} more like this, at {places}. --format json has all."))
    return shown


def _some(items: Sequence[str]) -> str:
    more = len(items) - MAX_LISTED
    return ", ".join(items[:MAX_LISTED]) + (f" and {more} more" if more > 0 else "")


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def _covered(result: Verification) -> Iterator[str]:
    coverage = result.coverage
    if result.status == "failed" or not (coverage.tensors or coverage.lines):
        return
    parts = [_count(coverage.tensors, "tensor")]
    if result.cases:
        parts.append(_count(len(result.cases) + len(result.scaled_cases), "case"))
    else:
        parts += [_count(coverage.steps, "step"), _count(coverage.printed_lines, "printed line")]
        names = f" ({_some(coverage.files)})" if coverage.files else ""
        parts.append(_count(len(coverage.files), "file") + names)
    yield ", ".join(parts)
    if coverage.lines:
        yield f"{coverage.lines_run} of the {coverage.lines} lines that the port loaded have run"
    for path, stretches in list(coverage.never_ran.items())[:MAX_LISTED]:
        spans = [str(first) if first == last else f"{first}-{last}" for first, last in stretches]
        yield f"Never ran: {path}:{_some(spans)}"
    if len(coverage.never_ran) > MAX_LISTED:
        yield f"Lines never ran in {_count(len(coverage.never_ran) - MAX_LISTED, 'more file')}"
    if coverage.never_imported:
        yield f"Never imported: {_some(coverage.never_imported)}"


def _times(result: Verification) -> str:
    if not (seconds := result.seconds_per_step):
        return ""
    port, original = (f"{1000 * seconds[side]:,.1f} ms" for side in ("port", "original"))
    return f"Time per step after the first, under verify: the port {port}, PyTorch {original}"


def _frameworks(result: Verification) -> str:
    return " against ".join(reversed(result.frameworks.values()))


def _tolerances(result: Verification) -> str:
    listed = ", ".join(f"{dtype} {value:g}" for dtype, value in result.tolerances.items())
    if result.steps:
        return f"{listed}, on the loss, the gradients and each weight's changes"
    return f"{listed}, relative to each tensor's size; integers are exact"


def _extent(result: Verification) -> str:
    if not result.ok:
        return ""
    if result.cases:
        return f" in {_count(len(result.cases) + len(result.scaled_cases), 'case')}"
    if not result.steps:
        return ""
    extent = f" over {_count(len(result.steps), 'step')}"
    differences = [d for step in result.steps if (d := _loss_difference(step)) is not None]
    return (
        f"{extent}; the losses differ by at most {max(differences):.1e}" if differences else extent
    )


def _facts(divergence: Divergence) -> Iterator[tuple[str, str]]:
    if divergence.module is not None:
        yield "module", f"{divergence.module or 'the model itself'} ({divergence.class_name})"
    if divergence.side == "port" and divergence.path:
        yield "port", f"{divergence.path}:{divergence.line}"
    if divergence.source_path:
        yield "original", f"{divergence.source_path}:{divergence.source_line}"
    if divergence.operation:
        yield "operation", str(divergence.operation)
    if divergence.case:
        yield "case", divergence.case
    if divergence.step is not None:
        yield "step", str(divergence.step or "0, before any training")


def _error(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.1e}" if 0 < value < math.inf else "differs" if value else "0"


def _case_rows(result: Verification, kinds: Sequence[str] = RESULTS) -> list[list[str]]:
    return [_case_row(case, kinds) for case in (*result.cases, *result.scaled_cases)]


def _case_row(case: Case, kinds: Sequence[str]) -> list[str]:
    title = " ".join([case.mode, *(f"{axis}={size}" for axis, size in case.sizes.items())])
    title += f" x{case.scale:g}" * (case.scale != 1)
    errors = [_error(case.errors.get(kind)) for kind in kinds]
    return [title, *errors, "ok" if case.matches else "differs"]


def _loss_difference(step: Step) -> float | None:
    if step.original_loss is None or step.port_loss is None:
        return None
    return abs(step.original_loss - step.port_loss)


def _step_row(step: Step) -> list[str]:
    losses = (
        "-" if loss is None else f"{loss:.6f}" for loss in (step.original_loss, step.port_loss)
    )
    return [str(step.step), *losses, _error(_loss_difference(step)), _error(step.parameter_error)]


def _some_steps(result: Verification) -> list[Step]:
    """Evenly spaced, with the first, the last, and those at a divergence."""
    stride = math.ceil(len(result.steps) / MAX_STEP_ROWS)
    diverged = (result.first_divergence.step or 0) if result.first_divergence else 0
    always = {1, len(result.steps), diverged - 1, diverged}
    return [step for step in result.steps if step.step % stride == 0 or step.step in always]


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
        for row in (header, *rows)
    ]
    return [*lines, ""]


def _indented(message: str) -> str:
    lines = (textwrap.fill(line, 98, break_long_words=False) for line in message.splitlines())
    return textwrap.indent("\n".join(lines), "  ")
