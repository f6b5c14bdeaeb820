"""Edits to import statements."""

import ast
import builtins
import re

from torchferry.rewrite.derivatives import takes_second_derivatives
from torchferry.rewrite.names import Names
from torchferry.rewrite.port import Port
from torchferry.scan import torch_names
from torchferry.scan.classes import Classes
from torchferry.scan.module import Module
from torchferry.scan.scopes import Scope

_Statement = ast.Import | ast.ImportFrom
_FROM = re.compile(rb"from[\s\\]+([^\s\\.]+)")
# `__all__`, a string annotation or a notebook's magic may need the name `torch`.
_TORCH_IN_TEXT = re.compile(
    rb"""__all__\s*\+?=\s*[(\[][^)\]]*["']torch["']"""
    rb"""|(?:: |-> |\[)["'][\w\[, ]*torch\.|\n[ \t]*%.*torch\."""
)


class Imports:
    def __init__(self, port: Port, names: Names) -> None:
        self._port = port
        self._names = names
        self._module = port.module
        self._source = port.source
        self._plan = port.plan
        self._package = port.plan.access.module
        self._imports_package = False
        self._provided: set[str] = set()

    def rewrite(self) -> None:
        """Runs last: only then is it known which of the two packages the file's edits need."""
        port = self._port
        statements = sorted(
            self._module.scopes.imports, key=lambda each: self._source.start(each[0])
        )
        changes = [(node, self._statement(node, scope)) for node, scope in statements]
        anchor = next(
            (
                node
                for node, lines in changes
                if lines is not None and self._module.parents[node] is self._module.tree
            ),
            None,
        )
        announces = (
            port.target.plans_second_derivatives
            and self._plan.sites
            and takes_second_derivatives(self._module)
        )
        calls = ["expect_second_derivatives"] * bool(announces)
        if port.around.meets_tensors and _overrides_functions(self._module):
            calls.append("expect_torch_function")
        if calls:
            port.first_support = -1
        early: list[str] = []
        at_anchor: list[str] = []
        for module, variable, first in (
            (self._package, port.support_variable, port.first_support),
            (port.target.framework, port.framework_variable, port.first_framework),
        ):
            if first is not None:
                line = f"import {module}" + (f" as {variable}" if variable != module else "")
                is_late = anchor is not None and self._source.start(anchor) <= first
                (at_anchor if is_late else early).append(line)
        early += [f"{port.support_variable}.{call}()" for call in calls]
        if self._imports_package or early or at_anchor:
            self._plan.import_support(*early)
        written = {*early, *at_anchor}
        for node, lines in changes:
            if lines is None:
                continue
            # A notebook's cells run in any order, so each keeps its imports.
            if self._module.parents[node] is self._module.tree and (
                node is anchor or not self._source.cells
            ):
                repeats = written & self._provided
                written.update(lines)
                lines = [line for line in lines if line not in repeats]
            self._write(node, (at_anchor if node is anchor else []) + lines)

    def _statement(self, node: _Statement, scope: Scope) -> list[str] | None:
        """What replaces `node`, or None if it stays. "" stands for the statement itself."""
        names_torch = re.search(r"\btorch\b", self._source.text(node))
        if not names_torch and self._module.is_for_type_checker(node, scope):
            return None
        if isinstance(node, ast.Import):
            parts = [self._plain(node, alias, scope) for alias in node.names]
            if all(part is None for part in parts):
                return None
            originals = [[f"import {ast.unparse(alias)}"] for alias in node.names]
            return [line for new, old in zip(parts, originals, strict=True) for line in new or old]
        return None if node.level or not node.module else self._from(node, node.module)

    def _plain(self, node: ast.Import, alias: ast.alias, scope: Scope) -> list[str] | None:
        port, root = self._port, alias.name.partition(".")[0]
        if library := port.foreign_library(alias.name):
            return self._library(
                node, library, {alias.asname or root: alias.name if alias.asname else root}
            )
        if root != "torch":
            return None
        found = port.index.find(alias.name)
        is_whole = found.path is not None and found.covers == alias.name.count(".") + 1
        if alias.asname and alias.asname != "torch":
            if found.path is None or not is_whole:
                return self._unsupported(node, alias, alias.asname, alias.name)
            return [self._binding(found.path, alias.asname, as_module=True)]
        if not is_whole and self._module.is_guarded(node):
            return self._unsupported(node, alias, root, alias.name) + self._torch(node, scope)
        lines = self._torch(node, scope)
        if found.path and is_whole and port.index.is_module(found.path):
            # Without `as`, the statement would bind the package's name.
            if port.support_variable == self._package and lines == [f"import {self._package}"]:
                lines = [f"import {self._dotted(found.path)}"]
            elif len(found.path) > 1:
                lines.append(f'__import__("{self._dotted(found.path)}")')
        return lines

    def _torch(self, node: ast.Import, scope: Scope) -> list[str]:
        port, module = self._port, self._module
        self._imports_package = True
        keeps_name = f"import {self._package} as torch"
        if not self._names.renames_torch or scope is not module.scopes.top:
            return [keeps_name]
        variable = port.support_variable
        line = f"import {self._package}" + (f" as {variable}" if variable != self._package else "")
        self._provided.update([line, keeps_name])
        is_read_unseen = (
            module.is_dynamic or port.around.lends_torch or _TORCH_IN_TEXT.search(self._source.data)
        )
        return [line, keeps_name] if is_read_unseen else [line]

    def _from(self, node: ast.ImportFrom, module: str) -> list[str] | None:
        port = self._port
        imported = {alias.asname or alias.name: f"{module}.{alias.name}" for alias in node.names}
        if module.partition(".")[0] != "torch":
            libraries = {name: port.foreign_library(dotted) for name, dotted in imported.items()}
            library = next(filter(None, libraries.values()), None)
            if library is None:
                return None
            rest = [ast.unparse(a) for a in node.names if not libraries[a.asname or a.name]]
            lost = {name: dotted for name, dotted in imported.items() if libraries[name]}
            kept = [f"from {module} import {', '.join(rest)}"] if rest else []
            return kept + self._library(node, library, lost)
        if "*" in imported:
            return self._star(node, module)
        home = tuple(module.split(".")[1:])
        lines, moved = [], []
        for alias in node.names:
            variable, dotted = alias.asname or alias.name, f"{module}.{alias.name}"
            path = self._path(dotted)
            if path == (*home, alias.name) and port.index.is_module(home):
                continue
            moved.append(alias)
            if path is None:
                lines += self._unsupported(node, alias, variable, dotted)
            else:
                lines.append(self._binding(path, variable))
        if len(moved) == len(node.names):
            return lines
        root = _FROM.match(self._source.data, self._source.start(node))
        assert root is not None
        self._imports_package = True
        self._plan.splice(*root.span(1), self._package)
        self._drop(node, moved)
        return ["", *lines]

    def _star(self, node: ast.ImportFrom, module: str) -> list[str]:
        """Spell the names out: the support package's own `*` would bind a different set."""
        port, read = self._port, self._module.scopes.names
        wants_all = port.around.is_imported or self._module.is_dynamic
        groups: dict[tuple[str, ...], list[str]] = {}
        lines = []
        exported = torch_names.star_names(module)
        if not exported and self._path(module) is None:
            return self._unsupported(node, node.names[0], "_", module)
        for name in exported:
            if name not in read and not wants_all:
                continue
            path = self._path(f"{module}.{name}")
            if path and path[-1] == name and port.index.is_module(path[:-1]):
                groups.setdefault(path[:-1], []).append(name)
            elif path is not None:
                lines.append(self._binding(path, name))
            elif name in read:
                lines += self._unsupported(node, node.names[0], name, f"{module}.{name}")
        self._imports_package = True
        grouped = [
            f"from {self._dotted(home)} import {', '.join(names)}" for home, names in groups.items()
        ]
        return grouped + lines or ["pass"]

    def _path(self, dotted: str) -> tuple[str, ...] | None:
        found = self._port.index.find(dotted)
        return found.path if found.covers == dotted.count(".") + 1 else None

    def _dotted(self, path: tuple[str, ...]) -> str:
        return ".".join((self._package, *path))

    def _binding(self, path: tuple[str, ...], variable: str, as_module: bool = False) -> str:
        self._imports_package = True
        if not path or (as_module and self._port.index.is_module(path)):
            return f"import {self._dotted(path)} as {variable}"
        # The longest prefix that is a real module; an alias of one cannot be imported from.
        split = next(
            n for n in range(len(path) - 1, -1, -1) if self._port.index.is_module(path[:n])
        )
        name, rest = path[split], path[split + 1 :]
        line = f"from {self._dotted(path[:split])} import {name}"
        line += f" as {variable}" if variable != name else ""
        return f"{line}; {variable} = {'.'.join((variable, *rest))}" if rest else line

    def _unsupported(
        self, node: _Statement, alias: ast.alias, variable: str, api: str
    ) -> list[str]:
        port = self._port
        reason = port.explain(api, port.index.find(api))
        if self._module.is_guarded(node):
            message = f"{reason} This import raises ImportError, so your fallback runs."
            self._plan.report(alias, "unsupported-import", api, message)
            return [port.placeholder(node, api, reason, "missing_import")]
        if alias not in self._names.reported and not self._module.scopes.names.get(variable):
            self._plan.report(
                alias, "unsupported-import", api, f"{reason} This file does not use it."
            )
        return [f"{variable} = {port.placeholder(node, api, reason)}"]

    def _library(self, node: _Statement, library: str, imported: dict[str, str]) -> list[str]:
        port, reason = self._port, self._port.explain_library(library)
        if self._module.is_guarded(node):
            message = f"{reason} This import raises ImportError, so your fallback runs."
            self._plan.report(node, "torch-library", library, message, "warning")
            return [port.placeholder(node, library, reason, "missing_import")]
        self._plan.report(node, "torch-library", library, reason)
        self._plan.count(library, "manual")
        if "*" in imported:
            imported = {name: f"{library}.{name}" for name in self._unbound_names()} or {
                "_": library
            }
        return [f"{name} = {port.placeholder(node, api, reason)}" for name, api in imported.items()]

    def _unbound_names(self) -> list[str]:
        """What a lone star import must have bound. With several, there is no telling which did."""
        scopes = self._module.scopes
        if sum(star.partition(".")[0] != "torch" for star in scopes.stars) > 1:
            return []
        names = scopes.names.keys() - scopes.all_bindings.keys() - vars(builtins).keys()
        return sorted(name for name in names if not name.startswith("_"))

    def _drop(self, node: ast.ImportFrom, dropped: list[ast.alias]) -> None:
        """Take names out of a `from` import that keeps others, and leave its comments."""
        source = self._source
        if not dropped:
            return
        kept = ", ".join(ast.unparse(alias) for alias in node.names if alias not in dropped)
        start, end = source.start(node.names[0]), source.end(node.names[-1])
        comments = re.findall(r"#[^\r\n]*", source.data[start:end].decode())
        self._plan.splice(start, end, "".join(f"{c}{source.newline}    " for c in comments) + kept)

    def _write(self, node: _Statement, lines: list[str]) -> None:
        source = self._source
        start, end = source.start(node), source.end(node)
        before = source.line(node.lineno)[: node.col_offset]
        is_continued = source.line(node.lineno - 1).rstrip(b"\r\n").endswith(b"\\")
        separator = "; " if before.strip() or is_continued else source.newline + before.decode()
        if "" in lines:
            place = lines.index("")
            self._plan.insert(start, "".join(line + separator for line in lines[:place]))
            self._plan.insert(end, "".join(separator + line for line in lines[place + 1 :]))
            return
        if b"#" in source.data[start:end]:
            lines = [*lines, self._plan.with_comments("None", start, end)]
        alone = source.line(node.lineno).strip() == source.data[start:end]
        framework = f"import {self._port.target.framework}"
        if alone and not is_continued and not before and framework in lines and len(lines) > 1:
            # Import sorters want the runtime in a section after the framework's, if they are run
            # in the port, and before it otherwise. The comment suits both, but only opens a block.
            follows_import = source.line(node.lineno - 1).strip()
            first = framework if follows_import else f"{framework}  # isort: skip"
            lines = [first + source.newline, *(line for line in lines if line != framework)]
        if not lines and alone and not is_continued and not source.cells:
            end = source.line_starts[node.lineno]
        elif not lines:
            lines = ["pass"]
        self._plan.splice(start, end, separator.join(lines))


def _overrides_functions(module: Module) -> bool:
    """Whether a class that is no tensor has `__torch_function__`, which the runtime cannot see."""
    scopes = (each.scope for each in module.scopes.all_bindings.get("__torch_function__", ()))
    return any(
        isinstance(scope.node, ast.ClassDef)
        and not Classes(module).derives_from_tensor(scope.node, scope.parent or scope)
        and not any("Mode" in ast.unparse(base) for base in scope.node.bases)
        for scope in scopes
    )
