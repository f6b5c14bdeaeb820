"""The types that an annotation allows, by their dotted names."""

import ast
import contextlib

from torchferry.scan.module import Module
from torchferry.scan.scopes import Scope

_UNIONS = ("typing.Optional", "typing.Union")
_WRAPPERS = ("typing.Annotated", "typing.Final", "typing.ClassVar")


def declared_types(module: Module, node: ast.expr, scope: Scope) -> list[str]:
    """One name for each member of a union but `None`, such as `int`. It is "" if it is unknown."""
    match node:
        case ast.Constant(value=None):
            return []
        case ast.Constant(value=str(text)):
            with contextlib.suppress(SyntaxError, ValueError):
                return declared_types(module, ast.parse(text, mode="eval").body, scope)
        case ast.BinOp(left=left, op=ast.BitOr(), right=right):
            return declared_types(module, left, scope) + declared_types(module, right, scope)
        case ast.Subscript(value=generic, slice=inner):
            name = module.resolve(generic, scope)
            members = inner.elts if isinstance(inner, ast.Tuple) else [inner]
            if name not in (*_UNIONS, *_WRAPPERS):
                return declared_types(module, generic, scope)
            members = members if name in _UNIONS else members[:1]
            return [each for member in members for each in declared_types(module, member, scope)]
        case ast.Name(id=name) if not scope.lookup(name):
            return [name]
    return [module.resolve(node, scope) or ""]
