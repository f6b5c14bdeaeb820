"""A Jupyter notebook as one Python text, with what is not Python blanked out."""

import json
import re
from typing import Any

from torchferry.scan.source import Source, SourceError, parse

_PYTHON_CELL_MAGIC = re.compile(rb"\s*%%(time|timeit|capture|prun)\b")
_MAGIC = re.compile(rb"([ \t]*(?:[\w., ]+=[ \t]*)?)(?:[!%?]|[\w.]+\?\??\s*$)")
_AUTOMAGIC = re.compile(rb"()(?:pip|conda|cd|ls|cat|mkdir|rm|cp|mv|run) +[-\w./~]")
_VISIBLE = re.compile(rb"[^\r\n]")


class Notebook:
    """`hidden` lists the lines that were blanked, and `broken` the cells that do not parse."""

    def __init__(self, raw: bytes) -> None:
        try:
            self._text = raw.decode("utf-8-sig")
            self._content = json.loads(self._text)
            self._cells = _code_cells(self._content)
            texts = ["".join(cell["source"]).encode() + b"\n" for cell in self._cells.values()]
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            message = f"This is not a notebook of format 4 ({error}). Save it again from Jupyter."
            raise SourceError("syntax-error", message) from None
        self.broken: dict[int, SourceError] = {}
        self.hidden: list[tuple[int, bytes]] = []
        self.starts: list[int] = []
        first_lines, masks, line, offset = {}, [], 1, 0
        for number, text in zip(self._cells, texts, strict=True):
            first_lines[line] = number
            self.starts.append(offset)
            masks.append(self._python_only(number, text))
            pairs = zip(text.splitlines(), masks[-1].splitlines(), strict=True)
            for original, masked in pairs:
                if original != masked and number not in self.broken:
                    self.hidden.append((line, original))
                line += 1
            offset += len(text)
        self.source = Source(b"".join(texts), parse(b"".join(masks)), first_lines)

    def with_cells(self, texts: list[bytes]) -> bytes:
        """The notebook with new code, laid out as it was."""
        for cell, text in zip(self._cells.values(), texts, strict=True):
            code = text[:-1]
            if code.decode() != "".join(cell["source"]):
                lines = [line.decode() for line in code.splitlines(keepends=True)]
                cell["source"] = lines if isinstance(cell["source"], list) else "".join(lines)
        layout = re.match(r"\{(\r?\n)([ \t]*)", self._text)
        dumped = json.dumps(
            self._content, indent=layout[2] if layout else None, ensure_ascii=self._text.isascii()
        )
        dumped = dumped.replace("\n", layout[1]) if layout else dumped
        return (dumped + self._text[len(self._text.rstrip()) :]).encode(errors="backslashreplace")

    def _python_only(self, number: int, text: bytes) -> bytes:
        blank = _VISIBLE.sub(b" ", text)
        if text.lstrip().startswith(b"%%") and not _PYTHON_CELL_MAGIC.match(text):
            return blank
        lines = text.splitlines(keepends=True)
        # Only a line that the parser rejects is a magic: `% 2` may continue an expression.
        while True:
            try:
                parse(b"".join(lines))
                return b"".join(lines)
            except SourceError as error:
                if not _mask_magic(lines, error.line - 1):
                    self.broken[number] = error
                    return blank


def _mask_magic(lines: list[bytes], rejected: int) -> bool:
    """Blank the magic on the rejected line, or else the first one, leaving a `0` in its place."""
    for index in (min(rejected, len(lines) - 1), *range(len(lines))):
        magic = _MAGIC.match(lines[index]) or _AUTOMAGIC.match(lines[index])
        if magic:
            continues = lines[index].rstrip().endswith(b"\\")
            lines[index] = magic[1] + b"0" + _VISIBLE.sub(b" ", lines[index][magic.end(1) + 1 :])
            while continues and (index := index + 1) < len(lines):
                continues = lines[index].rstrip().endswith(b"\\")
                lines[index] = _VISIBLE.sub(b" ", lines[index])
            return True
    return False


def _code_cells(content: dict[str, Any]) -> dict[int, dict[str, Any]]:
    language = content.get("metadata", {}).get("kernelspec", {}).get("language", "python")
    cells = enumerate(content["cells"], 1) if language.lower().startswith("python") else ()
    return {number: cell for number, cell in cells if cell["cell_type"] == "code"}
