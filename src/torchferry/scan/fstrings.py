"""Before Python 3.12, `ast` can misplace the expressions inside an f-string. This finds them."""

import ast
import re
from collections.abc import Iterator

from torchferry.scan.source import Source, SourceError, parse

_BRACES = re.compile(rb"\{+")
_FIELD_END = re.compile(rb"[}!:=]")


def relocate(string: ast.JoinedStr, source: Source) -> None:
    """Give each field of an outermost f-string its true position."""
    _relocate_fields(string, source, source.start(string), source.end(string))


def _relocate_fields(string: ast.JoinedStr, source: Source, cursor: int, limit: int) -> None:
    for field in _fields(string):
        if isinstance(field.value, ast.Constant):
            continue
        wanted = ast.dump(field.value)
        for start, end in _candidates(source.data, cursor, limit):
            found = _expression(source.data[start:end])
            if found is not None and ast.dump(found) == wanted:
                _move(found, source, start)
                field.value = found
                cursor = end
                break
        else:
            message = "Python cannot place a field of this f-string. Compute it on its own line."
            raise SourceError("syntax-error", message, string.lineno)


def _fields(string: ast.JoinedStr) -> Iterator[ast.FormattedValue]:
    for part in string.values:
        if isinstance(part, ast.FormattedValue):
            yield part
            if isinstance(part.format_spec, ast.JoinedStr):
                yield from _fields(part.format_spec)


def _candidates(data: bytes, cursor: int, limit: int) -> Iterator[tuple[int, int]]:
    for braces in _BRACES.finditer(data, cursor, limit):
        # A doubled brace is text, and the last of an odd run opens a field.
        if len(braces[0]) % 2:
            for end in _FIELD_END.finditer(data, braces.end(), limit):
                text = data[braces.end() : end.start()]
                if text.count(b"}") > text.count(b"{") and not re.search(rb"['\"]", text):
                    break
                yield braces.end(), end.start()


def _expression(text: bytes) -> ast.expr | None:
    try:
        statement = parse(b"(" + text + b")").body[0]
    except SourceError:
        return None
    return statement.value if isinstance(statement, ast.Expr) else None


def _move(expression: ast.expr, source: Source, offset: int) -> None:
    line = source.line_of(offset)
    shift = offset - source.line_starts[line - 1] - 1
    for node in ast.walk(expression):
        if isinstance(node, ast.expr | ast.keyword | ast.arg):
            assert node.end_lineno is not None and node.end_col_offset is not None
            node.col_offset += shift if node.lineno == 1 else 0
            node.end_col_offset += shift if node.end_lineno == 1 else 0
            node.lineno += line - 1
            node.end_lineno += line - 1
