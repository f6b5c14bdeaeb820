"""What a file's classes show about `self` and its attributes."""

import ast
import re
from functools import cached_property

from torchferry.scan.module import Module
from torchferry.scan.scopes import Scope

_TENSOR_BASE = re.compile(r"Tensor|Parameter|Buffer|Variable")
_CONTAINER_LAYER = re.compile(r"Parameter(List|Dict)$")


class Classes:
    def __init__(self, module: Module) -> None:
        self._module = module

    def receiver_class(self, node: ast.AST, scope: Scope) -> tuple[ast.ClassDef, Scope] | None:
        """If `node` is a method's `self`, or a read of it: the class, and the scope around it."""
        if isinstance(node, ast.Name) and len(bindings := scope.lookup(node.id)) == 1:
            node, scope = bindings[0].node, bindings[0].scope
        function, body = scope.node, scope.parent
        if not isinstance(node, ast.arg) or node.arg not in ("self", "cls"):
            return None
        if not isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef):
            return None
        is_first = [*function.args.posonlyargs, *function.args.args][:1] == [node]
        is_static = any("static" in ast.unparse(each) for each in function.decorator_list)
        if is_static or not is_first or not body or not isinstance(body.node, ast.ClassDef):
            return None
        return body.node, body.parent or body

    def derives_from_tensor(self, definition: ast.ClassDef, scope: Scope) -> bool:
        names = (self._module.resolve(b, scope) or ast.unparse(b) for b in definition.bases)
        return any(_TENSOR_BASE.search(n) and not _CONTAINER_LAYER.search(n) for n in names)

    def is_layer(self, definition: ast.ClassDef, scope: Scope) -> bool:
        names = (self._module.resolve(base, scope) or "" for base in definition.bases)
        is_built_in = any(name.startswith("torch.nn.") for name in names)
        return is_built_in and not self.derives_from_tensor(definition, scope)

    def defines(self, definition: ast.ClassDef, name: str) -> bool:
        """Whether `self.name` is the class's own, and so no tensor's method or attribute."""
        bindings = self._module.scopes.all_bindings.get(name, ())
        is_stored = name in self.stores and name not in ("data", "grad")
        return is_stored or any(binding.scope.node is definition for binding in bindings)

    def values_of(self, name: str) -> list[tuple[ast.expr, Scope]] | None:
        """All that the file puts into attributes of this name, or None if it does not show that."""
        values = []
        bindings = self._module.scopes.all_bindings.get(name, ())
        in_classes = any(isinstance(binding.scope.node, ast.ClassDef) for binding in bindings)
        text = self._module.source.data
        # `setattr` and `register_buffer` take the name as a string.
        if in_classes or any(f"{mark}{name}{mark}".encode() in text for mark in "'\""):
            return None
        for node, scope in self.stores.get(name, ()):
            statement = self._module.parents[node]
            if not isinstance(statement, ast.Assign | ast.AnnAssign | ast.AugAssign):
                return None
            if statement.value is None or getattr(statement.value, "value", ...) is None:
                return None  # It is left for other code to fill in.
            values.append((statement.value, scope))
        is_set = any(
            not isinstance(self._module.parents[node], ast.AugAssign)
            and self.receiver_class(node.value, scope)
            for node, scope in self.stores.get(name, ())
        )
        return values if is_set else None

    @cached_property
    def stores(self) -> dict[str, list[tuple[ast.Attribute, Scope]]]:
        found: dict[str, list[tuple[ast.Attribute, Scope]]] = {}
        for node, scope in self._module.scopes.attributes:
            if isinstance(node.ctx, ast.Store):
                found.setdefault(node.attr, []).append((node, scope))
        return found
