"""What is to be done to one file: text edits, findings, and a count of sites."""

import ast
import re
from collections import Counter
from typing import Literal, NamedTuple

from torchferry.codes import CODES
from torchferry.findings import Finding, Severity
from torchferry.rewrite.header import SUPPORT_NAME, Access, header
from torchferry.scan.module import Module
from torchferry.scan.source import Located

# A native site works without the runtime. Any other direct one needs no call of it.
Outcome = Literal["native", "direct", "support", "manual"]
_SILENCER = re.compile(rb"#\s*torchferry:\s*ignore\b(?:\s*\[([^\]]*)\])?")
_SELF_DOCUMENTING = re.compile(rb" *= *(?=([}!:]))")
_WORD = re.compile(rb"[\w\x80-\xff]{2}")
_LINE_END = re.compile(rb"\r\n?|\n")
# Edits at one offset apply in this order.
_CLOSE, _INSERT, _OPEN, _REPLACE = range(4)


class _Edit(NamedTuple):
    start: int
    phase: int
    rank: int
    end: int
    text: str


class Plan:
    """Offsets are into `module.source.data`. Wrapping nests; replacements must not overlap."""

    def __init__(
        self, module: Module, package: str = SUPPORT_NAME, access: Access | None = None
    ) -> None:
        self.access = access or Access(package)
        self.package = package
        self.needs_support = False
        self.reaches_all = False
        self.findings: list[Finding] = []
        self.sites: Counter[tuple[str, Outcome]] = Counter()
        self._module = module
        self._source = module.source
        self._edits: list[_Edit] = []

    @property
    def has_edits(self) -> bool:
        return bool(self._edits)

    def count(self, api: str, outcome: Outcome) -> None:
        self.sites[api, outcome] += 1

    def report(
        self, node: Located, code: str, api: str, message: str, severity: Severity | None = None
    ) -> None:
        """Add a finding, unless a comment on the node's or its statement's line silences it."""
        outer = (
            parent for _, parent in self._module.ancestors(node) if isinstance(parent, ast.stmt)
        )
        statement = node if isinstance(node, ast.stmt) else next(outer, node)
        lines = {node.lineno, statement.lineno}
        if not hasattr(statement, "body") and not hasattr(statement, "cases"):
            lines.add(statement.end_lineno or node.lineno)
        if not any(self._silences(line, code) for line in lines):
            self.report_at(node.lineno, node.col_offset, code, api, message, severity)

    def report_at(
        self,
        line: int,
        column: int,
        code: str,
        api: str,
        message: str,
        severity: Severity | None = None,
    ) -> None:
        if not self._silences(line, code):
            cell, line, column = self._source.place(line, column)
            level = severity or CODES[code].severity
            self.findings.append(
                Finding(self._module.path, line, column, code, level, api, message, cell)
            )

    def import_support(self, *statements: str) -> None:
        """Open the file with any lines that find the runtime, then `statements`. Call it once."""
        self.needs_support = True
        offset, text = header(self._module, list(statements), self.access)
        if text:
            self._edits.append(_Edit(offset, _INSERT, -1, offset, text))

    def replace(self, node: Located, text: str) -> None:
        """Replace an expression. Comments inside it are kept."""
        start, end = self._source.start(node), self._source.end(node)
        old = self._source.data[start:end]
        if b"#" in old and not re.search(rb"['\"]", old):
            text = self.with_comments(text, start, end)
        self.splice(start, end, text)

    def with_comments(self, expression: str, start: int, end: int) -> str:
        """An expression that carries the comments of a stretch of code that holds no string."""
        comments = re.findall(r"#[^\r\n]*", self._source.data[start:end].decode())
        lines = "".join(f"  {comment}{self._source.newline}" for comment in comments)
        return f"({lines}    {expression})" if comments else expression

    def splice(self, start: int, end: int, text: str) -> None:
        self._edits.append(_Edit(start, _REPLACE, 0, end, text))

    def insert(self, offset: int, text: str) -> None:
        self._edits.append(_Edit(offset, _INSERT, len(self._edits), offset, text))

    def wrap(self, start: int, end: int, before: str, after: str) -> None:
        self._edits.append(_Edit(start, _OPEN, -end, start, before))
        self._edits.append(_Edit(end, _CLOSE, -start, end, after))

    def keep_field_labels(self) -> None:
        """`f"{x.shape=}"` prints its own source, so an edited field gets that text written out."""
        source = self._source
        for string in self._module.scopes.strings:
            for field in string.values:
                if not isinstance(field, ast.FormattedValue):
                    continue
                start, end = source.start(field.value), source.end(field.value)
                equals = _SELF_DOCUMENTING.match(source.data, end)
                if not equals or not any(start <= edit.start < end for edit in self._edits):
                    continue
                brace = source.data.rindex(b"{", 0, start)
                label = source.data[brace + 1 : equals.end()].decode()
                if not re.search(r"[\\\n{}]", label) and label.count("(") == label.count(")"):
                    self.insert(brace, label)
                    self.splice(end, equals.end(), "!r" if equals[1] == b"}" else "")

    def apply(self, start: int = 0, end: int | None = None) -> bytes:
        """The edited text, or the part of it that began within `start:end`."""
        data = self._source.data
        limit = len(data) + 1 if end is None else end
        pieces, cursor, previous = [], start, b""
        for edit in sorted(edit for edit in self._edits if start <= edit.start < limit):
            assert edit.start >= cursor, f"overlapping edits in {self._module.path}"
            kept, text = data[cursor : edit.start], edit.text.encode()
            previous = kept[-1:] or previous
            if edit.phase == _REPLACE and _WORD.match(text[-1:] + data[edit.end : edit.end + 1]):
                text += b" "
            if edit.phase >= _OPEN and _WORD.match(previous + text[:1]):
                text = b" " + text  # As in `return(a + b).max()`.
            pieces += [kept, text]
            cursor, previous = edit.end, text[-1:] or previous
        return b"".join(pieces) + data[cursor:limit]

    def original_lines(self) -> list[tuple[int, bool]]:
        """For each line of the edited text, the line that it came from, and whether it differs."""
        source, starts, cursor = self._source, [0], 0
        for edit in [*sorted(self._edits), _Edit(len(source.data), _INSERT, 0, 0, "")]:
            starts += [end.end() for end in _LINE_END.finditer(source.data, cursor, edit.start)]
            if starts[-1] == edit.start and not edit.text:  # A line that is deleted.
                starts[-1] = edit.end or edit.start
            starts += [edit.start] * len(_LINE_END.findall(edit.text.encode()))
            cursor = edit.end
        pairs = zip(map(source.line_of, starts), self.apply().splitlines(True), strict=False)
        return [(number, text != source.line(number)) for number, text in pairs]

    def _silences(self, line: int, code: str) -> bool:
        comment = _SILENCER.search(self._source.line(line))
        if comment is None:
            return False
        return comment[1] is None or code.encode() in re.split(rb"[\s,]+", comment[1])
