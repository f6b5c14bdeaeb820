"""The line that makes the support package importable, and where it goes."""

import ast

from torchferry.scan.module import Module

SUPPORT_NAME = "ferry"


def locator(module: Module, package: str) -> str:
    path = "../" * module.path.count("/") + f"{package}/locate.py"
    bound = module.scopes.top.bindings
    is_free = all(b.imported == name for name in ("os", "runpy") for b in bound.get(name, ()))
    if module.source.cells is not None:
        return f'__import__("runpy").run_path("{path}")'  # A notebook runs in its own folder.
    if is_free:
        return (
            f'import os, runpy; runpy.run_path(os.path.join(os.path.dirname(__file__), "{path}"))'
        )
    folder = '__import__("os").path.dirname(__file__) or "."'
    return f'__import__("runpy").run_path(({folder}) + "/{path}")'


def header(module: Module, lines: list[str]) -> tuple[int, str]:
    """Where the statements go, after any docstring and `__future__` imports, and their text."""
    source, body = module.source, module.tree.body
    skip = int(source.cells is None and ast.get_docstring(module.tree, clean=False) is not None)
    futures = (
        i + 1
        for i, s in enumerate(body)
        if isinstance(s, ast.ImportFrom) and s.module == "__future__"
    )
    first = body[max([skip, *futures])]
    if source.cells is not None:  # Not above a cell magic, which must stay first.
        first = next((s for s in body[body.index(first) :] if source.text(s) != "0"), first)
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
