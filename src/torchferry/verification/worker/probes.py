"""Compiles the user's files with probes in them, and finds the lines that never run."""

from __future__ import annotations

import ast
import builtins
import mmap
import re
from importlib.machinery import SourceFileLoader
from importlib.util import decode_source
from typing import Any, Callable

from ...workers.wire import Message
from .project import Project

# These compile a function from its bytecode or its text, and would stumble on a probe.
COMPILERS = re.compile(r"^\s*(import|from)\s+(numba|triton|taichi|warp)\b", re.MULTILINE)
FLAGS = "_torchferry_ran"
MAX_STATEMENTS = 2**22


def add_probes(project: Project, probe: Callable[[ast.Module, str], None]) -> list[str]:
    """Has `probe(tree, path)` rewrite each of the user's files as it is loaded.

    The list that is returned gathers the files that were loaded without probes.
    """
    plain_code, left_alone = SourceFileLoader.get_code, []

    def get_code(loader: Any, name: str) -> Any:
        path = project.path_of(loader.path)
        if path is None:
            return plain_code(loader, name)
        source = loader.get_data(loader.path)
        tree = ast.parse(source, loader.path)
        if COMPILERS.search(decode_source(source)):
            left_alone.append(path)
        else:
            probe(tree, path)
        return compile(ast.fix_missing_locations(tree), loader.path, "exec", dont_inherit=True)

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]
    return left_alone


def _must_come_first(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Expr):
        return isinstance(statement.value, ast.Constant) or type(statement.value).__name__ == "Str"
    return isinstance(statement, ast.ImportFrom) and statement.module == "__future__"


class LineCoverage:
    """Each statement sets a flag of its own. A trace function would slow the runtime down too."""

    def __init__(self, project: Project) -> None:
        self._places: list[tuple[str, int]] = []
        self._loaded: list[str] = []
        self._flags = mmap.mmap(-1, MAX_STATEMENTS)  # Shared with a data loader's forked workers.
        vars(builtins)[FLAGS] = self._flags
        self._left_alone = add_probes(project, self._probe)

    def report(self) -> Message:
        """By file, the first line of each statement and whether it ran."""
        lines: Any = {path: {} for path in self._loaded + self._left_alone}
        for number, (path, line) in enumerate(self._places):
            lines[path][line] = lines[path].get(line, False) or bool(self._flags[number])
        return {"lines": {path: sorted(ran.items()) for path, ran in lines.items()}}

    def _probe(self, tree: ast.Module, path: str) -> None:
        self._loaded.append(path)
        for node in list(ast.walk(tree)):
            for field in ("body", "orelse", "finalbody"):
                block = getattr(node, field, None)
                if isinstance(block, list):
                    block[:] = [each for statement in block for each in self._pair(statement, path)]

    def _pair(self, statement: ast.stmt, path: str) -> list[ast.stmt]:
        if _must_come_first(statement):
            return [statement]
        probe = ast.parse(f"{FLAGS}[{len(self._places)}] = 1").body[0]
        self._places.append((path, statement.lineno))
        for node in ast.walk(probe):
            ast.copy_location(node, statement)
        return [probe, statement]
