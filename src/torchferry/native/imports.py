"""Takes PyTorch's imports out of a file, and puts in those that its new code needs."""

import ast
from collections.abc import Callable

from torchferry.native.sites import Sites
from torchferry.native.templates import import_lines
from torchferry.rewrite.header import header
from torchferry.scan.scopes import Scope
from torchferry.targets.libraries import library_of

Import = ast.Import | ast.ImportFrom


class Imports:
    """`owns` says whether a top-level module is the project's own."""

    def __init__(self, sites: Sites, owns: Callable[[str], bool]) -> None:
        self._sites, self._module, self._owns = sites, sites.module, owns
        self._source, self._plan = sites.module.source, sites.plan

    def rewrite(self, helpers_import: Callable[[str], str]) -> None:
        changes = {}
        for statement, scope in sorted(self._module.scopes.imports, key=lambda e: e[0].lineno):
            if (lines := self._remains(statement, scope)) is not None:
                changes[statement] = lines
        text, target = self._sites.text, self._sites.target.name
        needed = ["import math"] * ("math" in text.modules and not self._imports("math"))
        needed += [f"import {target}"] * (target in text.modules and target != "paddle")
        needed += import_lines(target, text.modules)
        needed += [helpers_import(text.helpers_variable)] * bool(text.helpers)
        first = self._first_place(changes)
        if first is not None:
            changes[first] = needed + changes[first]
        elif needed:
            self._plan.insert(*header(self._module, needed))
        for statement, lines in changes.items():
            self._replace(statement, lines, changes)

    def _imports(self, name: str) -> bool:
        return any(each.imported == name for each in self._module.scopes.top.bindings.get(name, ()))

    def _first_place(self, changes: dict[Import, list[str]]) -> Import | None:
        """The first import that changes, if no code that may need the new ones comes before it."""
        for statement in self._module.tree.body:
            if isinstance(statement, Import) and statement in changes:
                return statement
            if any(use.node.lineno <= (statement.end_lineno or 0) for use in self._module.uses[:1]):
                break
        return None

    def _remains(self, statement: Import, scope: Scope) -> list[str] | None:
        """The statements that take an import's place, or None if it stays."""
        prefix = ""
        if isinstance(statement, ast.ImportFrom):
            prefix = "." * statement.level + (f"{statement.module}." if statement.module else "")
        kept, stand_ins = [], []
        for alias in statement.names:
            dotted, variable = prefix + alias.name, alias.asname or alias.name.partition(".")[0]
            meaning = self._module.meaning(variable, scope) if prefix else None
            library = library_of(dotted)
            if "torch" in (dotted.partition(".")[0], meaning and meaning.dotted.partition(".")[0]):
                continue
            if library and not self._owns(library):
                stand_in = self._refuse(library, dotted, alias, statement)
                stand_ins += [f"{variable} = {stand_in}"] * (alias.name != "*")
            else:
                kept.append(alias)
        if len(kept) == len(statement.names):
            return None
        module = prefix[:-1] if prefix.strip(".") else "." * getattr(statement, "level", 0)
        head = f"from {module} import " if prefix else "import "
        return [head + ", ".join(map(ast.unparse, kept))] * bool(kept) + stand_ins

    def _refuse(self, library: str, dotted: str, alias: ast.alias, statement: Import) -> str:
        step = self._sites.counterpart(library) or "Copy the code that you use into the project."
        message = f"{library} needs PyTorch, and a native port carries no libraries. {step}"
        severity = "warning" if self._module.is_guarded(statement) else ""
        how = {"code": "torch-library", "message": message, "severity": severity}
        return self._sites.refuse(library, alias, None, **how).text  # type: ignore[arg-type]

    def _replace(
        self, statement: Import, lines: list[str], changes: dict[Import, list[str]]
    ) -> None:
        source = self._source
        start, end = source.start(statement), source.end(statement)
        before = source.line(statement.lineno)[: statement.col_offset].decode()
        line_end = source.line_starts[statement.end_lineno or statement.lineno]
        after = source.data[end:line_end].decode()
        comments = [
            "#" + line.partition("#")[2]
            for line in source.text(statement).splitlines()
            if "#" in line
        ]
        if before.strip() or after.strip().startswith(";"):
            self._plan.splice(start, end, "; ".join(lines) or "pass")
            return
        parent = self._module.parents[statement]
        blocks = (getattr(parent, name, []) for name in ("body", "orelse", "finalbody"))
        block = next(each for each in blocks if statement in each)
        is_emptied = all(changes.get(each) == [] for each in block) and block[0] is statement
        lines = comments + (lines or ["pass"] * (is_emptied and parent is not self._module.tree))
        if lines or after.strip():
            self._plan.splice(
                start,
                end + (not lines) * (len(after) - len(after.lstrip())),
                (source.newline + before).join(lines),
            )
        else:
            self._plan.splice(start - len(before), line_end, "")
