"""Writes the corrected PyTorch to Paddle 1.8 table, from the shipped measurements."""

from collections import Counter

from torchferry.catalog import fluid
from torchferry.catalog.facts import Facts, conversion
from torchferry.catalog.measured import Measurement
from torchferry.catalog.tables import listing

_INTRODUCTION = """\
# PyTorch to Paddle 1.8: the corrected table

Baidu's table pairs PyTorch and `fluid` names in {rows} rows. When both sides were run, {missing} of
those counterparts did not exist in 1.8.5, {function} were different functions and {arguments} had
other arguments or defaults. These verdicts are model-labelled. `torchferry lookup NAME --to fluid`
shows the counterexample for each. A row with no verdict is not thereby certified.

"Measured" counts the samples on which the converted code matched PyTorch on Paddle 1.8.5 (CPU), and
names the dtypes in which all did. Of the {names} names, {matching} match on every sample in some
dtype. A Paddle 3 name does the same job as the published one, perhaps with other arguments.

`python -m torchferry.catalog fluid-table docs/fluid-table.md` writes this page.

| PyTorch | Published | Verdict | `convert` writes | Measured | Paddle 3 for the published name |
|---|---|---|---|---|---|
"""


def render() -> str:
    facts, published = Facts(in_bulk=True), fluid.published()
    lines, matching = [], 0
    for api, rows in sorted(published.items()):
        measured = facts.measurements("fluid", api)
        matching += any(row.verdict == "match" for row in measured)
        _, emitted, limit = conversion(api, "fluid")
        for row in rows:
            names = row["published"].split(" / ")
            successors = dict.fromkeys(new for old in names for new in fluid.successors()[old])
            cells = (
                f"`{api}`",
                _code(names),
                row["verdict"],
                f"`{emitted}`" if emitted else f"a finding{limit and ': '}{limit}",
                _summary(measured),
                _code(list(successors)),
            )
            lines.append("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |\n")
    verdicts = Counter(row["verdict"] for rows in published.values() for row in rows)
    introduction = _INTRODUCTION.format(
        rows=len(lines),
        names=len(published),
        matching=matching,
        missing=verdicts["missing"],
        function=verdicts["different function"],
        arguments=verdicts["different arguments"],
    )
    return introduction + "".join(lines)


def _code(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _summary(rows: list[Measurement]) -> str:
    if not rows:
        return "not measured"
    text = f"{sum(row.matched for row in rows)}/{sum(row.samples for row in rows)}"
    if whole := [row.dtype for row in rows if row.verdict == "match"]:
        return f"{text}; all in {listing(whole)}"
    reason = next((row.reason for row in rows if row.dtype == "float32"), rows[0].reason)
    return f"{text}; `{reason.replace('`', '')}`" if reason else text
