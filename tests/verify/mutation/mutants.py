"""Makes every program that differs from a given one in one constant, operator or argument."""

import ast
import copy
from dataclasses import dataclass

OPPOSITES = {
    ast.Add: ast.Sub,
    ast.Mult: ast.Div,
    ast.Lt: ast.Gt,
    ast.Eq: ast.NotEq,
    ast.LtE: ast.GtE,
}
OPPOSITES |= {other: one for one, other in OPPOSITES.items()} | {ast.Pow: ast.Mult}


@dataclass(frozen=True)
class Mutant:
    subject: str
    kind: str
    line: int
    change: str
    source: str

    def __str__(self):
        return f"{self.subject}:{self.line} {self.kind}: {self.change}"


def _other_values(value):
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int):
        return [value + 1, value - 1]
    if isinstance(value, float):
        return [value * 1.1, value * 10] if value else [0.1]
    return []


def _replacements(node):
    """(kind, new node) for each change that can be made at this node."""

    def changed(**fields):
        new = copy.copy(node)
        vars(new).update(fields)
        return new

    if isinstance(node, ast.Constant):
        yield from (("constant", changed(value=value)) for value in _other_values(node.value))
    elif isinstance(node, ast.BinOp | ast.AugAssign) and type(node.op) in OPPOSITES:
        yield "operator", changed(op=OPPOSITES[type(node.op)]())
    elif isinstance(node, ast.Compare) and type(node.ops[0]) in OPPOSITES:
        yield "operator", changed(ops=[OPPOSITES[type(node.ops[0])](), *node.ops[1:]])
    elif isinstance(node, ast.UnaryOp):
        yield "operator", node.operand
    elif isinstance(node, ast.Call):
        for keyword in node.keywords:
            yield "argument", changed(keywords=[k for k in node.keywords if k is not keyword])
        if len(node.args) > 1:
            yield "argument", changed(args=[node.args[1], node.args[0], *node.args[2:]])


def mutants_of(subject, source):
    lines = source.encode().splitlines(keepends=True)
    tree = ast.parse(source)
    # Before Python 3.12, the nodes inside an f-string have no reliable position.
    quoted = {id(n) for s in ast.walk(tree) if isinstance(s, ast.JoinedStr) for n in ast.walk(s)}
    for node in ast.walk(tree):
        for kind, new in _replacements(node) if id(node) not in quoted else ():
            before = b"".join(lines[: node.lineno - 1]) + lines[node.lineno - 1][: node.col_offset]
            after = b"".join(lines[node.end_lineno - 1 :])[node.end_col_offset :]
            text = ast.unparse(new) if isinstance(new, ast.stmt) else f"({ast.unparse(new)})"
            change = f"{ast.unparse(node)} => {ast.unparse(new)}"
            yield Mutant(
                subject, kind, node.lineno, change, before.decode() + text + after.decode()
            )
