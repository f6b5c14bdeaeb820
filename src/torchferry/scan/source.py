"""Bytes to a syntax tree, and the tree's positions back to offsets in the text."""

import ast
import codecs
import re
import sys
import warnings
from bisect import bisect_right
from itertools import accumulate

MAX_BYTES = 2 * 2**20
# The parser takes about 1 KB for each of these, so a dense file can outgrow memory within 2 MB.
MAX_MARKS = 400_000
_MARKS = b",.([=+-*\n"
_CODING = re.compile(
    rb"(?:[ \t\f]*(?:#[^\r\n]*)?(?:\r\n?|\n))??[ \t\f]*#[^\r\n]*?coding[:=][ \t]*([-\w.]+)"
)
_LONE_RETURN = re.compile(rb"\r(?!\n)")
_PYTHON_2 = re.compile(
    r"""^\s*(print\s+[^\s(=]|exec\s+["'\w]|except\s+[\w.]+\s*,|raise\s+\w+\s*,)"""
)

Located = ast.expr | ast.stmt | ast.alias | ast.arg | ast.keyword


class SourceError(Exception):
    """A file cannot be read as Python. Becomes a finding."""

    def __init__(self, code: str, message: str, line: int = 1, column: int = 1) -> None:
        super().__init__(message)
        self.code, self.line, self.column = code, line, column


class Source:
    """Python text as UTF-8, in which `ast` counts columns. Offsets are indexes into `data`.

    A notebook's cells are joined into one text, and `cells` maps first lines to cell numbers.
    """

    def __init__(self, data: bytes, tree: ast.Module, cells: dict[int, int] | None = None) -> None:
        self.data = data
        self.tree = tree
        self.cells = cells
        self.line_starts = [0, *accumulate(map(len, data.splitlines(keepends=True)))]
        first_end = re.search(rb"\r\n?|\n", data)
        self.newline = first_end[0].decode() if first_end else "\n"

    def start(self, node: Located) -> int:
        return self.line_starts[node.lineno - 1] + node.col_offset

    def end(self, node: Located) -> int:
        assert node.end_lineno is not None and node.end_col_offset is not None
        return self.line_starts[node.end_lineno - 1] + node.end_col_offset

    def text(self, node: Located) -> str:
        return self.data[self.start(node) : self.end(node)].decode()

    def line(self, number: int) -> bytes:
        if not 0 < number < len(self.line_starts):
            return b""
        return self.data[self.line_starts[number - 1] : self.line_starts[number]]

    def line_of(self, offset: int) -> int:
        return bisect_right(self.line_starts, offset, hi=max(len(self.line_starts) - 1, 1))

    def place(self, line: int, byte_column: int) -> tuple[int, int, int]:
        """The cell, line and character column, as a finding gives them."""
        column = len(self.line(line)[:byte_column].decode(errors="replace")) + 1
        if not self.cells:
            return 0, line, column
        first = max(start for start in self.cells if start <= line)
        return self.cells[first], line - first + 1, column


def decode(raw: bytes) -> tuple[str, str, bool]:
    """The text, its encoding, and whether Python itself would find that encoding."""
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise SourceError(
            "encoding", "The file is UTF-16, which Python cannot run. Save it as UTF-8."
        )
    declared = _CODING.match(raw)
    encoding = declared[1].decode() if declared else "utf-8"
    if raw.startswith(codecs.BOM_UTF8):
        encoding = "utf-8-sig"
    try:
        return raw.decode(encoding), encoding, True
    except LookupError:
        message = f"The coding line names an unknown encoding, {encoding}. Correct it."
        raise SourceError("encoding", message) from None
    except UnicodeError as error:
        line = raw.count(b"\n", 0, getattr(error, "start", 0)) + 1
    try:
        if encoding == "utf-8":
            return raw.decode("gb18030"), "gb18030", False
    except UnicodeDecodeError:
        pass
    message = f"The file is not valid {encoding}. Save it as UTF-8, or add the right coding line."
    raise SourceError("encoding", message, line)


def parse(data: bytes) -> ast.Module:
    if len(data) > MAX_BYTES or len(data) - len(data.translate(None, _MARKS)) > MAX_MARKS:
        raise too_large()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # The user's invalid escapes are not ours to report.
            return ast.parse((_LONE_RETURN.sub(b"\n", data) if b"\r" in data else data).decode())
    except (RecursionError, MemoryError):
        raise too_deep() from None
    except SyntaxError as error:
        if error.msg.startswith("too many"):
            raise too_deep(error.lineno or 1) from None
        running = "{}.{}".format(*sys.version_info)
        advice = (
            f"Correct it; if the syntax is newer than {running}, run torchferry on that Python."
        )
        if _PYTHON_2.match(error.text or ""):
            advice = "This looks like Python 2: port it to Python 3 first."
        message = f"Python {running} cannot parse this: {error.msg.rstrip('.?')}. {advice}"
        raise SourceError(
            "syntax-error", message, error.lineno or 1, max(error.offset or 1, 1)
        ) from None
    except ValueError as error:
        raise SourceError(
            "syntax-error", f"This is not Python text: {error}. Exclude it."
        ) from None


def too_large() -> SourceError:
    message = (
        f"The code is over the limit of {MAX_BYTES // 2**20} MB, or of {MAX_MARKS:,} lines, commas"
        " and operators. Split it, or move its data out."
    )
    return SourceError("too-large", message)


def too_deep(line: int = 1) -> SourceError:
    message = "The code is nested more deeply than Python's parser allows. Split the expression."
    return SourceError("too-large", message, line)
