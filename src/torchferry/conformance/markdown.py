"""Measurements as a Markdown table in the vendors' layout: a row for each name, with ticks."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from torchferry.catalog.measured import Measurement

MARKS = {
    "match": "✔️",
    "partial": "⚠️",
    "refused": "❌",
    "crash": "❌",
    "wrong": "❌",
    "yes": "✔️",
    "no": "❌",
}
DEVICE_TITLES = {"cpu": "CPU", "gpu": "GPU", "ascend": "Ascend"}
LEGEND = """\
✔️ every sample matches PyTorch. ⚠️ some match, and the others raise an error. ❌ none matches, or
one is wrong. A blank was not measured. The device's column says whether the API works over
changing shapes. `torch` names ran through the converter, and any others natively.
"""


def render(rows: Sequence[Measurement]) -> str:
    """`rows` share one target, version and device."""
    first = rows[0]
    dtypes = sorted({row.dtype for row in rows}, key=lambda dtype: (dtype != "float32", dtype))
    by_name: dict[str, dict[str, Measurement]] = defaultdict(dict)
    for row in sorted(rows):
        by_name[row.name][row.dtype] = row
    device = DEVICE_TITLES[first.device]
    lines = [_line(["API", device, *dtypes, "Note"]), _line([":---"] * (len(dtypes) + 3))]
    for name, by_dtype in by_name.items():
        ordered = [by_dtype[dtype] for dtype in dtypes if dtype in by_dtype]
        marks = [MARKS[by_dtype[dtype].verdict] if dtype in by_dtype else "" for dtype in dtypes]
        note = next((f"{row.dtype}: {_code(row.reason)}" for row in ordered if row.reason), "")
        lines.append(_line([_code(name), MARKS.get(ordered[0].dynamic_shapes, ""), *marks, note]))
    return f"# {first.target} {first.version} on {device}\n\n{LEGEND}\n" + "".join(lines)


def is_ours(page: Path) -> bool:
    return LEGEND.splitlines()[0].encode() in page.read_bytes()


def _line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |\n"


def _code(text: str) -> str:
    return "`" + text.replace("`", "'").replace("|", "\\|") + "`"
