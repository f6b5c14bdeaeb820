"""Pieces of code as text: where they need parentheses, and how a call keeps its line breaks."""

import ast
import re
from typing import NamedTuple

from torchferry.scan.source import Source

LOOSE, CHOICE, ATOM = 0, 1, 20
_OPERATORS = (
    (ast.Or,),
    (ast.And,),
    (ast.Not,),
    (ast.Compare,),
    (ast.BitOr,),
    (ast.BitXor,),
    (ast.BitAnd,),
    (ast.LShift, ast.RShift),
    (ast.Add, ast.Sub),
    (ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.MatMult),
    (ast.UAdd, ast.USub, ast.Invert),
    (ast.Pow,),
    (ast.Await,),
)
_LEVELS: dict[type, int] = {
    **{kind: level for level, kinds in enumerate(_OPERATORS, 2) for kind in kinds},
    **dict.fromkeys((ast.IfExp, ast.Lambda), CHOICE),
    **dict.fromkeys((ast.NamedExpr, ast.Yield, ast.YieldFrom), LOOSE),
}
COMMENT = re.compile(r"#[^\r\n]*")


class Code(NamedTuple):
    """`level` says how tightly the text binds, from `LOOSE` to `ATOM`."""

    text: str
    level: int = ATOM

    def within(self, level: int) -> str:
        return f"({self.text})" if self.level < level else self.text


def level_of(node: ast.AST) -> int:
    return _LEVELS.get(type(getattr(node, "op", node)), ATOM)


def needed_level(parent: ast.AST | None, child: ast.AST) -> int:
    """How tightly code must bind to stand in the place of `child` without parentheses."""
    match parent:
        case ast.Attribute(value=owner) | ast.Subscript(value=owner) | ast.Call(func=owner):
            return ATOM if owner is child else CHOICE
        case ast.BinOp():
            is_first = (parent.left is child) != isinstance(parent.op, ast.Pow)
            return level_of(parent) + (not is_first)
        case ast.UnaryOp() | ast.BoolOp() | ast.Compare() | ast.IfExp() | ast.Await():
            return level_of(parent) + 1
        case ast.Starred() | ast.comprehension() | ast.FormattedValue():
            return _LEVELS[ast.BitOr]
    return CHOICE


class Spacing:
    """The line breaks and comments around the arguments of one call."""

    def __init__(self, source: Source, call: ast.Call) -> None:
        self._leads: dict[ast.AST, str] = {}
        self._newline = source.newline
        self._keywords = [each.value for each in call.keywords]
        cursor = source.end(call.func)
        parts: list[ast.expr | ast.keyword] = [*call.args, *call.keywords]
        for part in sorted(parts, key=source.start):
            value = part.value if isinstance(part, ast.keyword) else part
            self._leads[value] = _breaks(source.data[cursor : source.start(part)].decode())
            cursor = source.end(part)
        tail = source.data[cursor : source.end(call) - 1].decode()
        self._tail = _breaks(tail)
        self._comma = "," if self._tail and "," in COMMENT.sub("", tail) else ""

    def is_keyword(self, value: ast.AST | None) -> bool:
        return value in self._keywords

    def join(self, arguments: list[tuple[str, ast.AST | None]]) -> str:
        """Each argument comes with the one of the original call that it stands for."""
        leads, text = dict(self._leads), ""
        breaks = [lead for lead in leads.values() if lead]
        one_per_line = len(breaks) == len(leads) > 1
        indent = self._newline + breaks[-1].rpartition("\n")[2] if one_per_line else ""
        for index, (argument, origin) in enumerate(arguments):
            lead = leads.pop(origin, indent) if origin else indent
            text += ("," if index else "") + (lead or " " * bool(index)) + argument
        dropped = "".join(lead for lead in leads.values() if "#" in lead)
        if not arguments and "#" not in dropped + self._tail:
            return ""
        return text + self._comma * bool(arguments) + dropped + self._tail


def _breaks(gap: str) -> str:
    """The comments and line breaks of a stretch of punctuation, or nothing if it is on one line."""
    kept = re.sub(r"(#[^\r\n]*)|[(),\\]", lambda found: found[1] or "", gap)
    return kept if "\n" in kept else ""
