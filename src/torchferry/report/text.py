"""The result of `check` or `convert` for a terminal."""

import textwrap
from collections import Counter
from collections.abc import Iterator

import click

from torchferry.conversion import Conversion
from torchferry.findings import Finding
from torchferry.targets import load_target

_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}
_WIDTH = 100


def render(result: Conversion, with_usage: bool = True) -> str:
    lines = [*_findings(result), *(_usage(result) if with_usage else ()), *_summary(result)]
    # A file's name need not be valid Unicode.
    return "\n".join(lines).encode(errors="backslashreplace").decode()


def grouped(result: Conversion) -> list[list[Finding]]:
    """By API and cause: errors first, and within them what blocks the most sites."""
    groups: dict[tuple[str, str, str, str], list[Finding]] = {}
    for finding in result.findings:
        groups.setdefault(
            (finding.severity, finding.code, finding.api, finding.message), []
        ).append(finding)
    order = list(_COLOURS)
    keys = sorted(groups, key=lambda key: (order.index(key[0]), -len(groups[key]), key))
    return [groups[key] for key in keys]


def _findings(result: Conversion) -> Iterator[str]:
    for group in grouped(result):
        first = group[0]
        severity, code, api, message = first.severity, first.code, first.api, first.message
        label = click.style(f"{severity}[{code}]", fg=_COLOURS[severity], bold=True)
        yield f"{label} {api}".rstrip()
        yield _wrapped(message)
        for finding in group:
            cell = f":cell {finding.cell}" if finding.cell else ""
            yield f"    {finding.path}{cell}:{finding.line}:{finding.column}"
        yield ""


def _usage(result: Conversion) -> Iterator[str]:
    titles = {"direct": "Needs no call of the runtime", "support": "Calls the runtime"}
    for outcome, title in titles.items():
        counts = Counter({usage.api: getattr(usage, outcome) for usage in result.usage})
        if entries := [f"{api}({count})" for api, count in counts.most_common() if count]:
            yield click.style(title, bold=True)
            yield _wrapped(", ".join(entries)).replace("(", " (")
            yield ""


def _summary(result: Conversion) -> Iterator[str]:
    total, title = result.total, load_target(result.target).title
    levels = Counter(finding.severity for finding in result.findings)
    tally = ", ".join(_plural(levels[level], level) for level in ("error", "warning", "note"))
    for library in result.libraries:
        gaps = library.unsupported
        tail = f"; {_plural(gaps, 'site')} in it would raise if reached" if gaps else ""
        yield f"Carries {library.name} {library.version}{tail}."
    yield f"{_plural(result.files, 'file')} read, {len(result.changed)} with edits: {tally}."
    if result.native:
        yield (
            f"Sites: {total.native} native to {title}, {total.support} through helpers,"
            f" {total.manual} left to you."
        )
        return
    yield (
        f"Sites: {total.native} native to {title}, {total.direct - total.native} annotations or"
        f" unchanged methods, {total.support} through the runtime, {total.manual} left to you."
    )


def _wrapped(text: str) -> str:
    indent = "  "
    return textwrap.fill(
        text,
        _WIDTH,
        initial_indent=indent,
        subsequent_indent=indent,
        break_on_hyphens=False,
        break_long_words=False,
    )


def _plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
