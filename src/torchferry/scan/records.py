"""The records of the runtime's operations, as `support/_core/operations.py` defines them."""

import ast
from functools import cache
from typing import Any, NamedTuple

from torchferry.scan.runtime_source import (
    Parts,
    definition,
    definitions,
    imports,
    listing,
    namespace,
)


class Record(NamedTuple):
    """`function` is the definition behind it, where the source shows one."""

    kind: str  # The decorator: "operation" or "method".
    options: dict[str, Any]
    function: ast.FunctionDef | None

    @property
    def returns_tensor(self) -> bool:
        returns = self.function and self.function.returns
        return isinstance(returns, ast.Attribute) and returns.attr == "Tensor"


@cache
def record_of(module: Parts, name: str) -> Record | None:
    found = definition(module, name)
    if found is None:
        return None
    module, node = found
    if isinstance(node, ast.FunctionDef):
        return _declared(node.decorator_list[0], node) if node.decorator_list else None
    match node:
        case ast.Assign(targets=[ast.Name()], value=ast.Call(args=[first, *_]) as call):
            return _declared(call, _function_behind(module, first))
        case ast.Assign(targets=[ast.Name()], value=other):
            named = _named(module, other)
            return named and record_of(*named)
    return None


def _declared(marker: ast.expr, function: ast.FunctionDef | None) -> Record | None:
    keywords = marker.keywords if isinstance(marker, ast.Call) else []
    match marker.func if isinstance(marker, ast.Call) else marker:
        case ast.Name(id="operation" | "method" as kind):
            return Record(kind, {str(k.arg): ast.literal_eval(k.value) for k in keywords}, function)
    return None


def _named(module: Parts, value: ast.expr) -> tuple[Parts, str] | None:
    """The module and name that `f` or `other_module.f` stands for."""
    match value:
        case ast.Name(id=name):
            return module, name
        case ast.Attribute(value=ast.Name(id=owner), attr=name):
            for node, origin in imports(module):
                for alias in node.names:
                    if (alias.asname or alias.name) == owner:
                        return (*origin, alias.name), name
    return None


def _function_behind(module: Parts, value: ast.expr) -> ast.FunctionDef | None:
    """Follows another name for a function, and a call that returns the function inside it."""
    named = _named(module, value.func if isinstance(value, ast.Call) else value)
    found = named and definition(*named)
    if not named or not found:
        return None
    node = found[1]
    if not isinstance(node, ast.FunctionDef):
        record = record_of(*named)
        return record and record.function
    if not isinstance(value, ast.Call):
        return node
    match node.body:
        case [*inner, ast.Return(value=ast.Name(id=returned))]:
            functions = (each for each in inner if isinstance(each, ast.FunctionDef))
            return next((each for each in functions if each.name == returned), None)
    return None


@cache
def methods() -> dict[str, Record]:
    """The tensor's methods. Where the kind is "operation", `x.f(a)` is `torch.f(x, a)`."""
    files = [("_tensor", name[:-3]) for name in sorted(listing(("_tensor",))) if name[-3:] == ".py"]
    candidates: list[tuple[Parts, str]] = [((), name) for name in namespace(())]
    candidates += [
        (file, name) for file in (*files, ("_toplevel", "methods")) for name in definitions(file)
    ]
    found: dict[str, Record] = {}
    for module, name in candidates:
        record = record_of(module, name)
        if record and (record.kind == "method" or record.options.get("method")):
            found[name.lstrip("_")] = record
        if record and record.options.get("in_place"):
            found[name + "_"] = record._replace(kind="method")
    return found


def method_returns_tensor(name: str) -> bool:
    return name in methods() and methods()[name].returns_tensor


def function_returns_tensor(dotted: str) -> bool:
    root, *path = dotted.split(".")
    record = record_of(tuple(path[:-1]), path[-1]) if root == "torch" and path else None
    return record is not None and record.returns_tensor
