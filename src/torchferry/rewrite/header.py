"""The line that makes the support package importable, and where it goes."""

import ast

from torchferry.scan.module import Module

SUPPORT_NAME = "ferry"


def locator(module: Module, package: str) -> str:
    path = "../" * module.path.count("/") + f"{package}/locate.py"
    bound = module.scopes.top.bindings
    is_free = all(b.imported == name for name in ("os", "runpy") for b in bound.get(name, ()))
    runner = "import runpy; runpy" if is_free else '__import__("runpy")'
    if module.source.cells is not None:
        return f'{runner}.run_path("{path}")'  # A notebook runs in its own folder.
    if is_free:
        return (
            f'import os, runpy; runpy.run_path(os.path.join(os.path.dirname(__file__), "{path}"))'
        )
    return f'{runner}.run_path((__import__("os").path.dirname(__file__) or ".") + "/{path}")'


def header(module: Module, lines: list[str]) -> tuple[int, str]:
    """Where the statements go, after any docstring and `__future__` imports, and their text."""
    source = module.source
    first = next(s for i, s in enumerate(module.tree.body) if not _stays_first(s, i, module))
    if source.line(first.lineno)[: first.col_offset].strip():
        return source.start(first), "".join(line + "; " for line in lines)
    number = first.lineno
    if decorators := getattr(first, "decorator_list", None):
        number = decorators[0].lineno
        while not source.line(number).lstrip().startswith(b"@"):
            number -= 1
    while source.line(number - 1).strip() == b"\\":
        number -= 1
    text = "".join(line + source.newline for line in lines)
    return source.line_starts[number - 1], text


def _stays_first(statement: ast.stmt, index: int, module: Module) -> bool:
    match statement:
        case ast.ImportFrom(module="__future__"):
            return True
        case ast.Expr(value=ast.Constant(value=value)):
            # In a notebook, a constant stands where a magic is.
            return module.source.cells is not None or (index == 0 and isinstance(value, str))
    return False
