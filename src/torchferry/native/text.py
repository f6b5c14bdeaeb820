"""The text of a file's expressions, with the edits inside them, and the modules that edits name."""

import ast
import io
import re
import tokenize
from collections.abc import Callable, Iterator

from torchferry.native.layout import ATOM, Code, level_of, needed_level
from torchferry.native.templates import MODULES
from torchferry.scan.module import Module


class Text:
    """`rule` gives the new code for an expression, or None if only its parts may change."""

    def __init__(self, module: Module, target: str, rule: Callable[[ast.expr], Code | None]):
        self._module, self._source, self._target, self._rule = module, module.source, target, rule
        self._done: dict[ast.expr, Code | None] = {}
        self.modules: set[str] = set()
        self.helpers: set[str] = set()
        self.helpers_variable = self.free_name("helpers")

    def free_name(self, name: str) -> str:
        scopes = self._module.scopes
        while name in scopes.all_bindings or name in scopes.names:
            name += "_"
        return name

    def spell(self, name: str) -> str:
        """A module of the target's, or `helpers.name`, as this file can write it."""
        if name.startswith("helpers."):
            self.helpers.add(name.removeprefix("helpers."))
            return self.helpers_variable + name.removeprefix("helpers")
        if name in MODULES[self._target] and name != self._target and self._is_taken(name):
            self.modules.add(self._target)
            return MODULES[self._target][name][1]
        self.modules.add(name)
        return name

    def _is_taken(self, name: str) -> bool:
        module = self._module
        return any(
            not each.imported
            or not _is_torch(getattr(module.meaning(name, each.scope), "dotted", ""))
            for each in module.scopes.all_bindings.get(name, ())
        )

    def quote(self, node: ast.AST) -> str:
        """Before Python 3.12, a field of an f-string cannot hold the string's own quotes."""
        for _, parent in self._module.ancestors(node):
            if isinstance(parent, ast.JoinedStr) and self._source.text(parent).endswith('"'):
                return "'"
        return '"'

    def render(self, node: ast.expr) -> Code:
        if not hasattr(node, "end_lineno") or node.end_lineno is None:
            return Code(ast.unparse(node), level_of(node))
        return self._changed(node) or self.spliced(node)

    def spliced(self, node: ast.expr) -> Code:
        """The expression itself as it was, with its parts converted."""
        text = self.between(self._source.start(node), self._source.end(node), node)
        is_bare_tuple = isinstance(node, ast.Tuple) and not text.startswith("(")
        return Code(f"({text})" if is_bare_tuple else text, level_of(node))

    def between(self, start: int, end: int, *nodes: ast.AST) -> str:
        """A stretch of the source, with the edits below `nodes` that fall within it."""
        text = ""
        for begin, stop, new in sorted(edit for node in nodes for edit in self.edits(node, start)):
            text += self._source.data[start:begin].decode()
            text += " " * bool(re.fullmatch(r"\w\w", text[-1:] + new[:1])) + new
            start = stop
        return text + self._source.data[start:end].decode()

    def edits(self, node: ast.AST, after: int = 0) -> Iterator[tuple[int, int, str]]:
        """The outermost expressions below `node` that change. Statements are not entered."""
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.stmt):
                continue
            if not isinstance(child, ast.expr):
                yield from self.edits(child, after)
            elif self._source.end(child) <= after:
                continue
            elif code := self._changed(child):
                text = code.within(needed_level(node, child))
                yield self._source.start(child), self._source.end(child), text
            else:
                yield from self.edits(child, after)

    def _changed(self, node: ast.expr) -> Code | None:
        if node not in self._done:
            code = self._rule(node)
            self._done[node] = code and self.whole(code, self._source.text(node))
        return self._done[node]

    def whole(self, code: Code, old: str) -> Code:
        """With every comment of the `old` text, and parentheses if its line breaks need them."""
        if "\n" not in old:
            return code
        lost = [each for each in _comments(old) if each not in code.text]
        if lost or (not _parses(code.text) and _parses(old)):
            tail = "".join(f"  {each}{self._source.newline}" for each in lost)
            return Code(f"({code.text}{tail})", ATOM)
        return code


def _is_torch(dotted: str) -> bool:
    return dotted.partition(".")[0] == "torch"


def _comments(expression: str) -> list[str]:
    if "#" not in expression:
        return []
    tokens = tokenize.generate_tokens(io.StringIO(f"({expression}\n)").readline)
    return [token.string for token in tokens if token.type == tokenize.COMMENT]


def _parses(text: str) -> bool:
    try:
        ast.parse(text)
    except SyntaxError:
        return False
    return True
