"""One pass over a syntax tree: its scopes, what binds each name, and the nodes that rules want."""

import ast
import sys
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from torchferry.scan.fstrings import relocate
from torchferry.scan.source import Source

Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
_NOT_CHILDREN = {"ctx", "op", "ops", "attr", "id", "arg", "type_comment", "conversion", "simple"}
_CHILDREN: dict[type, tuple[str, ...]] = {}


class Binding(NamedTuple):
    """`node` binds a name. For an import, `imported` is the dotted name, with any leading dots."""

    node: ast.AST
    scope: "Scope"
    imported: str = ""


class Scope:
    __slots__ = ("bindings", "node", "outer", "parent")

    def __init__(self, node: ast.AST, parent: "Scope | None") -> None:
        self.node = node
        self.parent = parent
        self.bindings: dict[str, list[Binding]] = {}
        self.outer: dict[str, bool] = {}  # True for `global`, False for `nonlocal`.

    def lookup(self, name: str) -> list[Binding]:
        """Every binding that a read of `name` here may see."""
        found: list[Binding] = []
        scope: Scope | None = self
        while scope is not None:
            if scope.outer.get(name):
                while scope.parent is not None:
                    scope = scope.parent
            if name in scope.bindings:
                if not isinstance(scope.node, ast.ClassDef):
                    return found + scope.bindings[name] if found else scope.bindings[name]
                if scope is self:  # A class body reads the outer name until it binds its own.
                    found = scope.bindings[name]
            scope = scope.parent
        return found


class Scopes:
    """The walk keeps its own stack, so that depth is limited by the parser alone."""

    def __init__(self, source: Source, star_names: Callable[[str], Iterable[str]]) -> None:
        self.top = Scope(source.tree, None)
        self.parents: dict[ast.AST, ast.AST] = {}
        self.names: dict[str, list[tuple[ast.Name, Scope]]] = {}
        self.attributes: list[tuple[ast.Attribute, Scope]] = []
        self.augmented: list[tuple[ast.AugAssign, Scope]] = []
        self.imports: list[tuple[ast.Import | ast.ImportFrom, Scope]] = []
        self.strings: list[ast.JoinedStr] = []
        self.stars: list[str] = []
        self.all_bindings: dict[str, list[Binding]] = {}
        self._source = source
        self._star_names = star_names
        self._pending: list[tuple[Any, Scope]] = [(source.tree, self.top)]
        self._walk()
        self._file_bindings()

    def _walk(self) -> None:
        pending, parents, names = self._pending, self.parents, self.names
        name_type, attribute_type, constant_type, load_type = (
            ast.Name,
            ast.Attribute,
            ast.Constant,
            ast.Load,
        )
        while pending:
            node, scope = pending.pop()
            kind = type(node)
            if kind is name_type:
                if type(node.ctx) is load_type:
                    names.setdefault(node.id, []).append((node, scope))
                else:
                    self._store(node, scope)
                continue
            if kind is attribute_type:
                self.attributes.append((node, scope))
                parents[node.value] = node
                pending.append((node.value, scope))
                continue
            if kind in _VISITORS and _VISITORS[kind](self, node, scope):
                continue
            fields = _CHILDREN.get(kind)
            if fields is None:
                fields = _CHILDREN[kind] = _child_fields(kind)
            for field in fields:
                value = getattr(node, field)
                if type(value) is list:
                    for child in value:
                        if type(child) is not constant_type and child is not None:
                            parents[child] = node
                            pending.append((child, scope))
                elif type(value) is not constant_type and value is not None:
                    parents[value] = node
                    pending.append((value, scope))

    def _push(self, parent: ast.AST, children: Iterable[ast.AST | None], scope: Scope) -> None:
        for child in children:
            if child is not None:
                self.parents[child] = parent
                self._pending.append((child, scope))

    def _bind(self, name: str, node: ast.AST, scope: Scope, imported: str = "") -> None:
        self.all_bindings.setdefault(name, []).append(Binding(node, scope, imported))

    def _file_bindings(self) -> None:
        """Runs last, when every `global` and `nonlocal` is known."""
        for name, bindings in self.all_bindings.items():
            for binding in sorted(bindings, key=lambda each: name in each.scope.outer):
                owner = self._owner(name, binding.scope)
                owner.bindings.setdefault(name, []).append(binding)

    def _owner(self, name: str, scope: Scope) -> Scope:
        if name not in scope.outer:
            return scope
        outer = None if scope.outer[name] else scope.parent
        while outer and (name not in outer.bindings or isinstance(outer.node, ast.ClassDef)):
            outer = outer.parent
        return outer or self.top

    def _store(self, node: ast.Name, scope: Scope) -> None:
        if type(self.parents[node]) is ast.NamedExpr:
            while isinstance(scope.node, Comprehension) and scope.parent:
                scope = scope.parent
        self._bind(node.id, node, scope)

    # A visitor returns True when it has queued the node's children itself.

    def _function(self, node: Function, scope: Scope) -> bool:
        inner, args = Scope(node, scope), node.args
        self._push(node, [*args.defaults, *args.kw_defaults], scope)
        for arg in (*args.posonlyargs, *args.args, args.vararg, *args.kwonlyargs, args.kwarg):
            if arg is not None:
                self.parents[arg] = node
                self._bind(arg.arg, arg, inner)
                self._push(arg, [arg.annotation], scope)
        if isinstance(node, ast.Lambda):
            self._push(node, [node.body], inner)
        else:
            self._push(node, [node.returns], scope)
            self._definition(node, scope, inner)
        return True

    def _class(self, node: ast.ClassDef, scope: Scope) -> bool:
        self._push(node, [*node.bases, *node.keywords], scope)
        self._definition(node, scope, Scope(node, scope))
        return True

    def _definition(
        self,
        node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef,
        scope: Scope,
        inner: Scope,
    ) -> None:
        self._bind(node.name, node, scope)
        self._push(node, [*node.decorator_list, *getattr(node, "type_params", ())], scope)
        self._push(node, node.body, inner)

    def _comprehension(self, node: Comprehension, scope: Scope) -> bool:
        inner = Scope(node, scope)
        results = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
        self._push(node, results, inner)
        for index, loop in enumerate(node.generators):
            self.parents[loop] = node
            self._push(loop, [loop.iter], inner if index else scope)
            self._push(loop, [loop.target, *loop.ifs], inner)
        return True

    def _import(self, node: ast.Import, scope: Scope) -> bool:
        self.imports.append((node, scope))
        for alias in node.names:
            self.parents[alias] = node
            root = alias.name.partition(".")[0]
            self._bind(alias.asname or root, alias, scope, alias.name if alias.asname else root)
        return True

    def _import_from(self, node: ast.ImportFrom, scope: Scope) -> bool:
        self.imports.append((node, scope))
        module = "." * node.level + (node.module or "")
        prefix = module + "." if node.module else module
        for alias in node.names:
            self.parents[alias] = node
            if alias.name == "*":
                self.stars.append(module)
                for name in self._star_names(module):
                    self._bind(name, alias, scope, prefix + name)
            else:
                self._bind(alias.asname or alias.name, alias, scope, prefix + alias.name)
        return True

    def _declaration(self, node: ast.Global | ast.Nonlocal, scope: Scope) -> bool:
        scope.outer.update(dict.fromkeys(node.names, isinstance(node, ast.Global)))
        return True

    def _capture(self, node: ast.AST, scope: Scope) -> bool:
        name = getattr(node, "name", None) or getattr(node, "rest", None)
        if name:
            self._bind(name, node, scope)
        return False

    def _augmented(self, node: ast.AugAssign, scope: Scope) -> bool:
        self.augmented.append((node, scope))
        return False

    def _fstring(self, node: ast.JoinedStr, scope: Scope) -> bool:
        self.strings.append(node)
        if sys.version_info < (3, 12):
            parent = self.parents[node]
            is_format_spec = isinstance(parent, ast.FormattedValue) and parent.format_spec is node
            if not is_format_spec and (node.lineno != node.end_lineno or _nests(node)):
                relocate(node, self._source)
        return False


def _nests(string: ast.JoinedStr) -> bool:
    """Whether a field holds another f-string, or fields in its format."""
    return any(
        isinstance(inner, ast.FormattedValue) and inner is not part
        for part in string.values
        if isinstance(part, ast.FormattedValue)
        and (part.format_spec or type(part.value) is not ast.Name)
        for inner in ast.walk(part)
    )


def _child_fields(kind: Any) -> tuple[str, ...]:
    if kind in (ast.Constant, ast.MatchSingleton):
        return ()
    skipped = _NOT_CHILDREN | {"rest", "kwd_attrs", "type_ignores"}
    if kind.__name__ != "TypeAlias":
        skipped |= {"name", "str"}
    return tuple(field for field in kind._fields if field not in skipped)


_VISITORS: dict[type, Callable[[Scopes, Any, Scope], bool]] = {
    **dict.fromkeys((ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda), Scopes._function),
    **dict.fromkeys(
        (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp), Scopes._comprehension
    ),
    **dict.fromkeys(
        (ast.ExceptHandler, ast.MatchAs, ast.MatchStar, ast.MatchMapping), Scopes._capture
    ),
    **dict.fromkeys((ast.Global, ast.Nonlocal), Scopes._declaration),
    ast.ClassDef: Scopes._class,
    ast.Import: Scopes._import,
    ast.ImportFrom: Scopes._import_from,
    ast.AugAssign: Scopes._augmented,
    ast.JoinedStr: Scopes._fstring,
}
