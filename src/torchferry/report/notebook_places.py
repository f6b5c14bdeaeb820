"""Where a notebook's code lies in the JSON text of its file."""

import json
import re
from pathlib import Path

_STRING = re.compile(r'"((?:[^"\\]|\\.)*)"(\s*:)?')
_CHARACTER = re.compile(r"\\u[dD][89abAB]..\\u....|\\u....|\\.|.")
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n|$)")


class NotebookPlaces:
    def __init__(self, path: Path) -> None:
        self._text = path.read_bytes().decode("utf-8-sig")
        # The same document, in which each string value is replaced by its span in the text.
        spans = _STRING.sub(lambda m: m[0] if m[2] else '"{} {}"'.format(*m.span(1)), self._text)
        self._cells = json.loads(spans)["cells"]

    def place_of(self, cell: int, line: int, column: int) -> tuple[int, int]:
        """The file's line and column for a place in a cell. All count from 1."""
        source = self._cells[cell - 1]["source"]
        characters = [
            character
            for span in ([source] if isinstance(source, str) else source)
            for character in _CHARACTER.finditer(self._text, *map(int, span.split()))
        ]
        code = json.loads('"{}"'.format("".join(character[0] for character in characters)))
        index = sum(map(len, _LINE.findall(code)[: line - 1])) + column - 1
        offset = characters[min(index, len(characters) - 1)].start() if characters else 0
        return self._text.count("\n", 0, offset) + 1, offset - self._text.rfind("\n", 0, offset)
