"""The lines that make the runtime importable, and where they go."""

import ast
from typing import NamedTuple

from torchferry.scan.module import Module

SUPPORT_NAME = "ferry"
# `__package__` alone cannot tell: before Python 3.10, it is not yet set in a module from a zip.
_IS_A_PACKAGE = '__name__ not in ("__main__", "__init__")'
_IS_OUTSIDE_PACKAGES = 'not __package__ and "." not in __name__'


class Access(NamedTuple):
    """How one file reaches the runtime.

    Its import statements name `module`. A `locator` is the relative path of `locate.py`, which the
    file runs first. If that `is_conditional`, it does so only when it is loaded outside a package.
    A file that `opens_port` is the `__init__.py` beside the runtime, and imports it.
    One that `is_for_others` has these lines even if it makes no use of the runtime itself.
    """

    module: str = SUPPORT_NAME
    locator: str = ""
    is_conditional: bool = False
    opens_port: bool = False
    is_for_others: bool = False


_PLAIN = Access()


def header(module: Module, statements: list[str], access: Access = _PLAIN) -> tuple[int, str]:
    """Where the opening lines go, after any docstring and `__future__` imports, and their text."""
    source = module.source
    rest = (s for i, s in enumerate(module.tree.body) if not _stays_first(s, i, module))
    first = next(rest, None)
    if first is None:
        lines = [""] * bool(source.data) + _locator(module, access)[:-1] + statements
        return len(source.data), "".join(line + source.newline for line in lines)
    if source.line(first.lineno)[: first.col_offset].strip():
        lines = _locator(module, access._replace(is_conditional=False)) + statements
        return source.start(first), "".join(line + "; " for line in lines)
    number = first.lineno
    if decorators := getattr(first, "decorator_list", None):
        number = decorators[0].lineno
        while not source.line(number).lstrip().startswith(b"@"):
            number -= 1
    while source.line(number - 1).strip() == b"\\":
        number -= 1
    text = "".join(line + source.newline for line in _locator(module, access) + statements)
    return source.line_starts[number - 1], text


def _locator(module: Module, access: Access) -> list[str]:
    path = access.locator
    if access.opens_port and access.is_conditional:
        return [f"if {_IS_A_PACKAGE}:", f"    from . import {access.module}  # noqa: F401", ""]
    if access.opens_port:
        return [f'{_IS_A_PACKAGE} and __import__(__name__ + ".{access.module}")']
    if not path:
        return []
    bound = module.scopes.top.bindings
    is_free = all(b.imported == name for name in ("os", "runpy") for b in bound.get(name, ()))
    runner = "import runpy; runpy" if is_free else '__import__("runpy")'
    if module.source.cells is not None:
        return [f'{runner}.run_path("{path}")']  # A notebook runs in its own folder.
    if is_free:
        call = f'runpy.run_path(os.path.join(os.path.dirname(__file__), "{path}"))'
    else:
        call = f'{runner}.run_path((__import__("os").path.dirname(__file__) or ".") + "/{path}")'
    if not access.is_conditional:
        return [f"import os, runpy; {call}" if is_free else call]
    imports = ["    import os", "    import runpy", ""] if is_free else []
    return [f"if {_IS_OUTSIDE_PACKAGES}:", *imports, f"    {call}", ""]


def _stays_first(statement: ast.stmt, index: int, module: Module) -> bool:
    match statement:
        case ast.ImportFrom(module="__future__"):
            return True
        case ast.Expr(value=ast.Constant(value=value)):
            # In a notebook, a constant stands where a magic is.
            return module.source.cells is not None or (index == 0 and isinstance(value, str))
    return False
