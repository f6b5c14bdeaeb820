"""Code that Python 3.7 cannot run."""

import ast
import re
from collections.abc import Iterator

from torchferry.rewrite.plan import Plan
from torchferry.scan.module import Module
from torchferry.scan.source import Located
from torchferry.settings import Options

_NEWER_NODES = {
    "NamedExpr": "the := operator",
    "Match": "a match statement",
    "TryStar": "except*",
    "TypeAlias": "a type statement",
}
_GENERIC_BUILTINS = {"list", "dict", "tuple", "set", "frozenset", "type"}
_SELF_DOCUMENTING = re.compile(rb"[\s)]*=")
_PARENTHESISED_WITH = re.compile(rb"[\s,]*\)\s*:")


def audit_syntax(module: Module, options: Options, plan: Plan) -> None:
    for node, what in _newer_syntax(module):
        message = (
            f"Python 3.7, on which this target runs, cannot run {what}. Write it the older way."
        )
        plan.report(node, "newer-python", "", message)


def _newer_syntax(module: Module) -> Iterator[tuple[Located, str]]:
    source = module.source
    is_lazy = any(
        b.imported == "__future__.annotations" for b in module.scopes.top.lookup("annotations")
    )
    for node in ast.walk(module.tree):
        if isinstance(node, ast.expr | ast.stmt) and type(node).__name__ in _NEWER_NODES:
            yield node, _NEWER_NODES[type(node).__name__]
        elif isinstance(node, ast.stmt) and getattr(node, "type_params", None):
            yield node, "type parameters"
        match node:
            case ast.arguments(posonlyargs=[first, *_]):
                yield first, "positional-only parameters"
            case ast.FormattedValue(value=value) if _SELF_DOCUMENTING.match(
                source.data, source.end(value)
            ):
                yield value, "= in an f-string"
            case ast.With(items=[*_, ast.withitem(optional_vars=ast.expr() as last)]):
                if _PARENTHESISED_WITH.match(source.data, source.end(last)):
                    yield node, "parentheses around with items"
            case ast.Return(value=ast.Tuple() as items) | ast.Yield(value=ast.Tuple() as items):
                if (
                    any(isinstance(e, ast.Starred) for e in items.elts)
                    and source.text(items)[0] != "("
                ):
                    yield items, "unpacking in a bare return or yield"
            case ast.Subscript(value=ast.Name(id=name)) if name in _GENERIC_BUILTINS:
                if name not in module.scopes.all_bindings and not (
                    is_lazy and module.in_annotation(node)
                ):
                    yield node, f"{name}[...] without `from __future__ import annotations`"
            case ast.BinOp(op=ast.BitOr()) if not is_lazy and module.in_annotation(node):
                yield node, "| between types without `from __future__ import annotations`"
