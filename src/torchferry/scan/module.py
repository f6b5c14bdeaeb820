"""A scanned file: which of its expressions name which API."""

import ast
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from torchferry.scan import torch_names
from torchferry.scan.scopes import Binding, Scope, Scopes
from torchferry.scan.source import Source

_MAX_ALIAS_DEPTH = 8
_IMPORT_ERRORS = {"ImportError", "ModuleNotFoundError", "Exception", "BaseException"}


class Meaning(NamedTuple):
    """What a variable names. It is not `certain` if something else may be bound to it too."""

    dotted: str
    certain: bool = True
    through_assignment: bool = False


@dataclass(slots=True)
class Use:
    """A name and all the attributes that are read from it, such as `F.relu`.

    `name` is the full dotted name, `torch.nn.functional.relu`. `chain[0]` is the variable, which
    stands for the first `bound` parts of the name, and each further node adds one part.
    """

    name: str
    chain: list[ast.expr]
    bound: int
    scope: Scope
    certain: bool
    through_assignment: bool
    call: ast.Call | None

    @property
    def node(self) -> ast.expr:
        return self.chain[-1]

    def node_for(self, parts: int) -> ast.expr:
        """The shortest expression that covers the first `parts` parts of the name."""
        return self.chain[max(parts - self.bound, 0)]


class Module:
    """`origin` follows an import through the project's own modules to where it comes from."""

    def __init__(
        self,
        path: str,
        source: Source,
        roots: Collection[str] = ("torch",),
        origin: Callable[[str], str | None] = lambda dotted: dotted,
    ) -> None:
        self.path = path
        self.source = source
        self.tree = source.tree
        self.roots = roots
        self.scopes = Scopes(source, torch_names.star_names)
        self.parents = self.scopes.parents
        self._origin = origin
        self._meanings: dict[tuple[str, Scope], Meaning | None] = {}

    @cached_property
    def uses(self) -> list[Use]:
        """Every use of a name in one of the root packages, in the order of the text."""
        found = []
        for variable, reads in self.scopes.names.items():
            if not self._may_name_import(variable):
                continue
            for node, scope in reads:
                meaning = self.meaning(variable, scope)
                if meaning and meaning.dotted.partition(".")[0] in self.roots:
                    found.append(self._use(node, scope, meaning))
        found.sort(key=lambda use: (use.node.lineno, use.node.col_offset))
        return found

    @cached_property
    def is_dynamic(self) -> bool:
        """Whether code that we cannot see may read or bind this file's globals."""
        names, bound = self.scopes.names, self.scopes.top.bindings
        return any(name in names and name not in bound for name in ("eval", "exec", "globals"))

    def resolve(self, node: ast.AST, scope: Scope) -> str | None:
        """The dotted name, in any package, that an expression certainly stands for."""
        meaning = self._expression(node, scope, 0)
        return meaning.dotted if meaning and meaning.certain else None

    def meaning(self, variable: str, scope: Scope, depth: int = 0) -> Meaning | None:
        key = (variable, scope)
        if key not in self._meanings:
            self._meanings[key] = None  # Ends the cycle in `a = b; b = a`.
            self._meanings[key] = self._find_meaning(variable, scope, depth)
        return self._meanings[key]

    def assigned_value(self, binding: Binding) -> ast.expr | None:
        """The right side, if the binding is a plain `name = value`."""
        parent = self.parents.get(binding.node)
        if isinstance(parent, ast.Assign | ast.AnnAssign | ast.NamedExpr):
            return parent.value
        return None

    def ancestors(self, node: ast.AST) -> Iterator[tuple[ast.AST, ast.AST]]:
        """Pairs of child and parent, from `node` outwards."""
        while node in self.parents:
            yield node, self.parents[node]
            node = self.parents[node]

    def call_of(self, node: ast.AST) -> ast.Call | None:
        parent = self.parents.get(node)
        return parent if isinstance(parent, ast.Call) and parent.func is node else None

    def in_annotation(self, node: ast.AST) -> bool:
        for child, parent in self.ancestors(node):
            if isinstance(parent, ast.Call):
                return False
            if isinstance(parent, ast.arg | ast.stmt):
                return child in (
                    getattr(parent, "annotation", None),
                    getattr(parent, "returns", None),
                )
        return False

    def is_caught(self, node: ast.AST) -> bool:
        """Whether the expression names a class in an `except` clause."""
        if isinstance(self.parents.get(node), ast.Tuple):
            node = self.parents[node]
        return isinstance(self.parents.get(node), ast.ExceptHandler)

    def is_decorator(self, node: ast.AST) -> bool:
        node = self.call_of(node) or node
        return node in getattr(self.parents.get(node), "decorator_list", ())

    def is_guarded(self, statement: ast.AST) -> bool:
        """Whether a `try` around the statement goes on after an ImportError."""
        for child, parent in self.ancestors(statement):
            if isinstance(parent, ast.FunctionDef | ast.AsyncFunctionDef):
                break
            if isinstance(parent, ast.Try) and child in parent.body:
                for handler in parent.handlers:
                    caught = {
                        getattr(n, "id", "")
                        for n in ast.walk(handler.type or ast.Name("Exception"))
                    }
                    if caught & _IMPORT_ERRORS:
                        return not _gives_up(handler.body[-1])
        return False

    def is_for_type_checker(self, statement: ast.stmt, scope: Scope) -> bool:
        branch = self.parents[statement]
        return (
            isinstance(branch, ast.If)
            and statement in branch.body
            and self.resolve(branch.test, scope) == "typing.TYPE_CHECKING"
        )

    def _may_name_import(self, variable: str) -> bool:
        bindings = self.scopes.all_bindings.get(variable)
        if bindings is None:
            return bool(self.scopes.stars)
        return bool(self.scopes.stars) or any(
            binding.imported or isinstance(self.assigned_value(binding), ast.Attribute | ast.Name)
            for binding in bindings
        )

    def _find_meaning(self, variable: str, scope: Scope, depth: int) -> Meaning | None:
        bindings = scope.lookup(variable)
        if not bindings:
            return self._from_stars(variable)
        meanings = []
        for binding in bindings:
            if binding.imported:
                dotted = self._origin(binding.imported) or binding.imported
                meanings.append(Meaning(dotted, certain=not self._may_be_rebound(binding)))
                continue
            value = self.assigned_value(binding)
            if isinstance(value, ast.Constant) and value.value is None:
                continue  # The usual fallback for an optional import.
            alias = value and self._expression(value, binding.scope, depth + 1)
            meanings.append(alias._replace(through_assignment=True) if alias else Meaning(""))
        named = [meaning for meaning in meanings if meaning.dotted]
        if not named:
            return None
        first = next((m for m in named if m.dotted.partition(".")[0] in self.roots), named[0])
        if all(meaning.dotted == first.dotted and meaning.certain for meaning in meanings):
            return first
        return None if first.through_assignment else first._replace(certain=False)

    def _may_be_rebound(self, binding: Binding) -> bool:
        """`from numpy import *` may replace much of what `from torch import *` bound."""
        is_star = isinstance(binding.node, ast.alias) and binding.node.name == "*"
        return is_star and any(star.partition(".")[0] != "torch" for star in self.scopes.stars)

    def _from_stars(self, variable: str) -> Meaning | None:
        for module in self.scopes.stars:
            imported = module + ("" if module.endswith(".") else ".") + variable
            origin = self._origin(imported)
            if origin and origin != imported:
                return Meaning(origin)
        return None

    def _expression(self, node: ast.AST, scope: Scope, depth: int) -> Meaning | None:
        suffix = ""
        while isinstance(node, ast.Attribute):
            suffix = f".{node.attr}{suffix}"
            node = node.value
        if not isinstance(node, ast.Name) or depth > _MAX_ALIAS_DEPTH:
            return None
        meaning = self.meaning(node.id, scope, depth)
        return meaning._replace(dotted=meaning.dotted + suffix) if meaning and suffix else meaning

    def _use(self, node: ast.Name, scope: Scope, meaning: Meaning) -> Use:
        name = meaning.dotted
        chain: list[ast.expr] = [node]
        parent = self.parents[node]
        while isinstance(parent, ast.Attribute) and isinstance(parent.ctx, ast.Load):
            name += "." + parent.attr
            chain.append(parent)
            parent = self.parents[parent]
        bound = meaning.dotted.count(".") + 1
        call = self.call_of(chain[-1])
        return Use(name, chain, bound, scope, meaning.certain, meaning.through_assignment, call)


def _gives_up(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(value=ast.Call(func=ast.Name(id="exit") | ast.Attribute(attr="exit"))):
            return True
    return isinstance(statement, ast.Raise)
