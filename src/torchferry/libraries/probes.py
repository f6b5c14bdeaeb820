"""Edits to a library's checks for what is installed.

The runtime answers them: PyTorch is there, and an integration that was not carried is not. Code
that was not converted still gets Python's own answers.
"""

import ast
import sys
from collections.abc import Iterator
from dataclasses import dataclass

from torchferry.rewrite.port import Libraries, Port

_ANSWERED = {
    "importlib.util.find_spec": "find_spec",
    "importlib.import_module": "import_module",
    "importlib.metadata.version": "version",
    "importlib.metadata.metadata": "metadata",
    "importlib.metadata.distribution": "distribution",
    "importlib.metadata.packages_distributions": "packages_distributions",
    "sys.modules": "modules",
}
_ROOTS = ("importlib", "importlib_metadata", "sys")


@dataclass(frozen=True)
class WithinLibrary(Libraries):
    """The edits do not depend on what else is carried, so one conversion serves every project."""

    own_modules: tuple[str, ...]

    def foreign(self, dotted: str) -> str | None:
        return None

    def rewrite(self, port: Port) -> None:
        for node, answer in _probes(port):
            port.plan.replace(node, f"{port.support(node)}._libraries.{answer}")
        for statement, scope in port.module.scopes.imports:
            is_conditional = port.module.parents[statement] is not port.module.tree
            if is_conditional and not port.module.is_for_type_checker(statement, scope):
                self._guard(port, statement)

    def _guard(self, port: Port, statement: ast.Import | ast.ImportFrom) -> None:
        if isinstance(statement, ast.Import):
            names = [alias.name for alias in statement.names]
        else:
            names = [] if statement.level else [statement.module or ""]
        roots = {name.partition(".")[0] for name in names}
        if "torch" in roots:
            return
        for root in sorted(roots - {"numpy", *self.own_modules, *sys.stdlib_module_names}):
            guard = f'{port.support(statement)}._libraries.require("{root}"); '
            port.plan.insert(port.source.start(statement), guard)


def _probes(port: Port) -> Iterator[tuple[ast.expr, str]]:
    module = port.module
    for variable, bindings in module.scopes.all_bindings.items():
        imported = (b.imported for b in bindings if b.imported)
        meaning = next((name for name in imported if name.partition(".")[0] in _ROOTS), None)
        for name, scope in module.scopes.names.get(variable, ()) if meaning else ():
            if not any(binding.imported for binding in scope.lookup(variable)):
                continue
            node: ast.expr = name
            dotted = str(meaning).replace("importlib_metadata", "importlib.metadata")
            while dotted not in _ANSWERED and isinstance(module.parents[node], ast.Attribute):
                parent = module.parents[node]
                assert isinstance(parent, ast.Attribute)
                node, dotted = parent, f"{dotted}.{parent.attr}"
            if dotted in _ANSWERED and _only_asks(port, node, dotted):
                yield node, _ANSWERED[dotted]
    for name, scope in module.scopes.names.get("__import__", ()):
        if module.call_of(name) and not scope.lookup("__import__"):
            yield name, "import_name"


def _only_asks(port: Port, node: ast.expr, dotted: str) -> bool:
    if dotted != "sys.modules":
        return isinstance(getattr(node, "ctx", None), ast.Load)
    match port.module.parents[node]:
        case ast.Compare(ops=[ast.In() | ast.NotIn()]) | ast.Attribute(attr="get"):
            return True
        case ast.Subscript(ctx=ast.Load()):
            return True
    return False
