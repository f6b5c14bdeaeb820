"""Reads the runtime's source, since importing it would import a framework.

See "Namespaces" in docs/architecture.md.
"""

import ast
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

SUPPORT = Path(__file__).parent.parent / "support"
Parts = tuple[str, ...]


@cache
def listing(folder: Parts) -> frozenset[str]:
    """Names are compared here, as some file systems would take `Linear` for `linear.py`."""
    try:
        return frozenset(os.listdir(SUPPORT.joinpath(*folder)))
    except OSError:
        return frozenset()


@cache
def file_of(module: Parts) -> Path | None:
    if module and f"{module[-1]}.py" in listing(module[:-1]):
        return SUPPORT.joinpath(*module[:-1], f"{module[-1]}.py")
    if (not module or module[-1] in listing(module[:-1])) and "__init__.py" in listing(module):
        return SUPPORT.joinpath(*module, "__init__.py")
    return None


def _is_package(module: Parts) -> bool:
    file = file_of(module)
    return file is not None and file.name == "__init__.py"


@cache
def statements(module: Parts) -> list[ast.stmt]:
    file = file_of(module)
    body = [] if file is None else ast.parse(file.read_bytes()).body
    for node in body:
        _drop_code(node)
    return body


def _drop_code(node: ast.stmt) -> None:
    """Only definitions matter here, and the collector would go over the rest again and again."""
    if isinstance(node, ast.ClassDef):
        node.body = []
    elif isinstance(node, ast.FunctionDef):
        *earlier, last = node.body
        node.body = [each for each in earlier if isinstance(each, ast.FunctionDef)]
        node.body += [last] if node.body else []


def imports(module: Parts) -> Iterator[tuple[ast.ImportFrom, Parts]]:
    """Each `from` import at the top level, with the module that it names if it is relative."""
    package = module if _is_package(module) else module[:-1]
    for node in statements(module):
        if isinstance(node, ast.ImportFrom):
            above = package[: len(package) - node.level + 1]
            yield node, (*above, *(node.module.split(".") if node.module else ()))


@cache
def definitions(module: Parts) -> dict[str, ast.stmt]:
    """What the module's top level binds by `def`, `class` or assignment."""
    found: dict[str, ast.stmt] = {}
    for node in statements(module):
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                found[node.name] = node
            case ast.AnnAssign(target=ast.Name(id=name), value=value) if value:
                found[name] = node
            case ast.Assign():
                for target in node.targets:
                    names = target.elts if isinstance(target, ast.Tuple) else [target]
                    found.update({name.id: node for name in names if isinstance(name, ast.Name)})
    return found


@cache
def namespace(module: Parts, is_topic: bool = False) -> dict[str, Parts | None]:
    """A module's names. A name that was imported maps to the module that it may be."""
    names: dict[str, Parts | None] = {}
    for node, origin in imports(module):
        for alias in node.names:
            if alias.name == "*":
                starred = namespace(origin, is_topic=True) if node.level else {}
                names.update({name: to for name, to in starred.items() if name[0] != "_"})
            elif not is_topic or _is_package(module):
                is_object = not node.level or (node.module and _defines(origin, alias.name))
                names[alias.asname or alias.name] = None if is_object else (*origin, alias.name)
    return names | dict.fromkeys(definitions(module))


def _defines(module: Parts, name: str) -> bool:
    """Whether `name` is an object of the module, and not just a submodule of it."""
    if file_of((*module, name)) is None or name in definitions(module):
        return True
    return any(
        alias.name == name or (alias.name == "*" and node.module == name)
        for node, _ in imports(module)
        if node.level == 1 and node.module
        for alias in node.names
    )


@cache
def _origins(module: Parts) -> dict[str, tuple[Parts, str]]:
    """For each name that comes from another of the runtime's modules, its place there."""
    found: dict[str, tuple[Parts, str]] = {}
    for node, origin in imports(module):
        for alias in node.names if node.level and origin != module else ():
            if alias.name == "*":
                found.update({name: (origin, name) for name in namespace(origin, is_topic=True)})
            else:
                found[alias.asname or alias.name] = origin, alias.name
    return found


def definition(module: Parts, name: str) -> tuple[Parts, ast.stmt] | None:
    """Where a name of the module is defined, through any imports."""
    if name in definitions(module):
        return module, definitions(module)[name]
    return definition(*_origins(module)[name]) if name in _origins(module) else None
