"""Reads MindSpore's `dynamic_shape_{func,nn,primitive}.md`, in English or Chinese."""

import re
from collections.abc import Iterable
from pathlib import Path

from torchferry.catalog.importers import Imported, numbered_lines
from torchferry.catalog.mindspore import DEVICES
from torchferry.catalog.tables import Row, Table
from torchferry.errors import TorchferryError

MARKS = {"✔": "yes", "❌": "no"}
EMOJI_SELECTOR = "\ufe0f"
SOURCE_LINK = re.compile(r"/docs/blob/r(\d+\.\d+)[^/]*/\S*dynamic_shape_(\w+)\.md")
NAME = re.compile(r"\[(mindspore[\w.]*)\]\((\S*)\)")


def import_mindspore(pages: Iterable[Path], version: str | None = None) -> Imported:
    """One table for each page. The release is read from the page's link to its own source."""
    imported = Imported()
    for page in pages:
        lines = numbered_lines(page)
        link = SOURCE_LINK.search("\n".join(text for _, text in lines))
        release = version or (link and link[1])
        if not release:
            raise TorchferryError(f"{page} does not say which release it is for. Pass --version.")
        kind = link[2] if link else page.stem.removeprefix("dynamic_shape_")
        about = {
            "source": f"MindSpore docs r{release}, dynamic_shape_{kind}.md",
            "url": "https://gitee.com/mindspore/docs",
            "licence": "Apache-2.0",
            "version": release,
        }
        rows = _read_rows(page, lines, imported)
        imported.tables[f"mindspore-{release}-{kind}"] = Table(about, rows)
    return imported


def _read_rows(page: Path, lines: list[tuple[int, str]], imported: Imported) -> list[Row]:
    rows: dict[str, Row] = {}
    devices: list[str] = []
    for number, line in lines:
        if "|" not in line or re.fullmatch(r"[\s|:-]+", line):
            continue
        first, *cells = (cell.strip() for cell in line.strip().strip("|").split("|"))
        if sorted(cell.lower() for cell in cells) == sorted(DEVICES):
            devices = [cell.lower() for cell in cells]
            continue
        name = NAME.fullmatch(first)
        marks = [MARKS.get(cell.replace(EMOJI_SELECTOR, ""), "") for cell in cells]
        if not name or not all(marks) or len(marks) != len(devices):
            imported.report(page, number, f"expected a name and a mark for each device: {line}")
            continue
        # The primitives' page leaves `ops` out of its link texts, but not out of their addresses.
        linked = re.search(r"/(mindspore\.ops\.\w+)\.html", name[2])
        api = linked[1] if linked and name[1].count(".") == 1 else name[1]
        by_device = dict(zip(devices, marks, strict=True))
        row = {"api": api, **{device: by_device[device] for device in DEVICES}}
        if rows.setdefault(api, row) != row:
            imported.report(page, number, f"{api} is listed twice, with different marks")
    return list(rows.values())
