"""Reads Ascend's native API pages: a block for each public API, and rows for the private ones."""

import hashlib
import html
import re
from collections.abc import Iterator
from pathlib import Path

from torchferry.catalog.ascend import limits
from torchferry.catalog.importers import Imported, numbered_lines
from torchferry.catalog.tables import Row, Table
from torchferry.errors import TorchferryError
from torchferry.settings import CHIPS

COLUMNS = (
    *("api", "kind", *CHIPS, "dtypes", "dtype_changes", "cpu_fallback", "since", "public_since"),
    *("npu_name", "scaling", "swizzle", "note", "misprint"),
)
PRIVATE_PAGE = "private_apis.md"
MARKS = {"✔": "yes", "✘": "no"}
DTYPE = r"(?:bf16|fp(?:16|32|64)|double|u?int(?:8|16|32|64)|bool|complex(?:32|64|128))"
DTYPES = rf"{DTYPE}(?:\s*[，、,和]\s*{DTYPE})*"
# A clause may start by naming the products that it is about.
ABOUT = r"(?P<products>(?:(?:Atlas|Ascend) [^：`]*?)：?)?"
ONLY = re.compile(
    rf"{ABOUT}(?P<names>(?:`\w+`、?)*)仅?支持(?:输出)?(?P<dtypes>{DTYPES})(?=$|[，。\s])"
)
CHANGE = re.compile(rf"{ABOUT}(?P<verb>额外支持|不支持)(?P<dtypes>{DTYPES})(?:数据类型)?$")
FACTS = {
    "since": re.compile(r"仅支持PyTorch ?([\d.]+)以上版本"),
    "public_since": re.compile(r"此接口自PyTorch ?([\d.]+)版本开始修改为公开接口"),
}
FALLBACK = re.compile(r"(?:在某些情况下)?(可能)?回退至CPU执行")
Lines = list[tuple[int, str]]


def import_ascend(folder: Path, version: str | None, rendered: Path | None = None) -> Imported:
    """`rendered` is a copy of the private page from a browser, which is checked against it."""
    imported = Imported()
    rows: dict[str, Row] = {}
    for page in sorted(folder.glob("*.md")):
        lines = numbered_lines(page)
        if version is None:
            found = re.search(r"pytorch\.org/docs/(\d+\.\d+)/", "".join(text for _, text in lines))
            version = found[1] if found else None
        read = _private_rows if page.name == PRIVATE_PAGE else _public_rows
        for number, row in read(page, lines, imported):
            # A name that became public is on both pages. Its private row says more, and is kept.
            first = rows.setdefault(row["api"], row)
            if row["kind"] == "private":
                rows[row["api"]] = row
            if any(first[chip] != row[chip] for chip in CHIPS):
                imported.report(page, number, f"{row['api']} is listed twice, differently")
            elif row["note"] and row["api"] not in limits():
                why = f"{row['api']} has a note with no summary in ascend-limits.tsv"
                imported.report(page, number, why)
    if version is None:
        raise TorchferryError(f"No page in {folder} names a PyTorch release. Pass --version.")
    if rendered:
        _reconcile(rendered, rows, imported)
    about = {
        "source": f"Ascend/pytorch docs, native APIs of PyTorch {version}",
        "url": "https://github.com/Ascend/pytorch/tree/master/docs/zh/api/native_api",
        "licence": "CC BY 4.0",
        "version": version,
    }
    imported.tables[f"ascend-{version}"] = Table(about, list(rows.values()))
    return imported


def _plain(text: str) -> str:
    return html.unescape(re.sub(r"</?term>", "", text)).replace("\\_", "_").strip()


def _chips_in(text: str) -> list[str]:
    return [chip for chip in CHIPS if chip in text]


def _public_rows(page: Path, lines: Lines, imported: Imported) -> Iterator[tuple[int, Row]]:
    for number, block in _blocks(lines):
        text = "\n".join(block)
        link = re.search(r"\*\*原生文档\*\*：\[([\w.]+)\]\((\S+)\)", text)
        marks = dict(re.findall(r"^\|.*?(A2|A3|950DT).*?\|\s*(.*?)\s*\|$", text, re.MULTILINE))
        if not link and not marks:
            continue  # A section's heading.
        api = _full_name(link[1], link[2]) if link else None
        if not api or not marks or not set(marks.values()) <= set(MARKS):
            imported.report(page, number, f"expected a name and a mark for each chip: {block[0]}")
            continue
        row = dict.fromkeys(COLUMNS, "") | {"api": api, "kind": "public"}
        row |= {chip: MARKS[mark] for chip, mark in marks.items()}
        if spelling := re.search(r"\*\*NPU ?形式名称\*\*：\s*([\w.]+)", text):
            row["npu_name"] = spelling[1]
        notes = text.partition("**限制与说明**：")[2].partition("</div>")[0]
        _read_notes(notes.split("\n"), row)
        yield number, row


def _blocks(lines: Lines) -> Iterator[tuple[int, list[str]]]:
    start, block, in_code = 1, [""], False
    for number, line in lines:
        text = _plain(line)
        if text.startswith("```"):
            in_code = not in_code
        elif not in_code and text.startswith(("#", "> <font", "**原生文档**")):
            yield start, block
            start, block = number, [text]
        elif not in_code:
            block.append(text)
    yield start, block


def _full_name(text: str, address: str) -> str | None:
    """Link texts such as `Tensor.add` and `Optimizer.step` are completed from their addresses."""
    if text.startswith("torch."):
        return text
    if text.startswith("Tensor."):
        return f"torch.{text}"
    found = re.search(rf"torch\.[\w.]*{re.escape(text)}", address)
    return found[0] if found else None


def _private_rows(page: Path, lines: Lines, imported: Imported) -> Iterator[tuple[int, Row]]:
    for number, line in lines:
        cells = [_plain(cell) for cell in re.split(r"[|\t]", line.strip().strip("|"))]
        if len(cells) == 1 or cells[0].startswith(("API", "-", ":-")):
            continue
        api, *spelling, verdict, notes = cells if len(cells) > 2 else ["", *cells]
        if not re.fullmatch(r"torch[\w.]+", api) or not verdict.startswith(("是", "否")):
            imported.report(page, number, f"expected a name, a verdict and notes: {line}")
            continue
        excluded = CHIPS if verdict.startswith("否") else _chips_in(verdict)
        row = dict.fromkeys(COLUMNS, "") | {"api": api, "kind": "private"}
        row |= {chip: "no" if chip in excluded else "yes" for chip in CHIPS}
        row["npu_name"] = "".join(spelling)
        _read_notes(notes.split("<br>"), row)
        yield number, row


def _read_notes(notes: list[str], row: Row) -> None:
    """Moves what can be read into columns. `note` gets a digest of the rest, to show changes."""
    only: list[str] = []
    changes: list[str] = []
    rest = []
    for note in notes:
        note = note.strip(" -")
        for column, pattern in FACTS.items():
            if found := pattern.search(note):
                row[column] = found[1]
                note = pattern.sub("", note).strip()
        if found := FALLBACK.fullmatch(note):
            row["cpu_fallback"] = "sometimes" if found[1] else "always"
        elif "ScalingType" in note:
            kinds = re.findall(r"tensorwise|rowwise|blockwise\d+x\d+", note.lower())
            mxfp8 = ["blockwise1x32"] if "mxfp8" in note else []
            row["scaling"] = ",".join(dict.fromkeys(kinds + mxfp8))
            row["swizzle"] = "none" if "必须为None" in note else ""
        elif found := CHANGE.match(note):
            sign = "+" if found["verb"] == "额外支持" else "-"
            chips = _chips_in(found["products"]) if found["products"] else CHIPS
            changes += [f"{chip}{sign}{_dtypes(found['dtypes'])}" for chip in chips]
        elif found := ONLY.match(note):
            if not found["products"] or _chips_in(found["products"]):
                names = re.findall(r"\w+", found["names"]) or ["input"]
                only += [f"{name}={_dtypes(found['dtypes'])}" for name in names]
            rest.append(note[found.end() :].strip("，。 "))
        elif note != "支持Named Tensor":  # That one lifts a limit; it sets none.
            rest.append(note)
    row["dtypes"], row["dtype_changes"] = " ".join(only), " ".join(changes)
    if any(rest):
        row["note"] = hashlib.sha256("".join(rest).encode()).hexdigest()[:8]


def _dtypes(text: str) -> str:
    names = re.findall(DTYPE, text.replace("double", "fp64"))
    return ",".join(name.replace("bf", "bfloat").replace("fp", "float") for name in names)


def _reconcile(page: Path, rows: dict[str, Row], imported: Imported) -> None:
    """Rendering takes a pair of underscores for emphasis. Keep the misprints, for `lookup`."""
    private = [row for row in rows.values() if row["kind"] == "private"]
    for number, copy in _private_rows(page, numbered_lines(page), imported):
        name = copy["api"]
        misread = (row for row in private if re.sub(r"\._(\w+)_$", r".\1", row["api"]) == name)
        row = rows.get(name) or next(misread, None) or rows.setdefault(name, copy)
        if row != copy | {"api": row["api"]}:
            imported.report(page, number, f"{name} differs from its row in {PRIVATE_PAGE}")
        if row["api"] != name:
            row["misprint"] = name
