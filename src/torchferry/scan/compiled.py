"""Functions that another compiler reads. They never see a tensor, and cannot call the runtime."""

import ast

from torchferry.scan import words
from torchferry.scan.module import Module
from torchferry.scan.scopes import Scope

_COMPILERS = words("numba triton taichi warp cupyx jax tensorflow")
# These names are Numba's, through whichever module of the project they were imported.
_NUMBA_NAMES = words("njit jitclass guvectorize register_jitable")
_COMPILING_CALLS = words("jit njit vectorize guvectorize cfunc stencil jitclass kernel")


def compiled_definitions(module: Module) -> set[ast.AST]:
    """Those with such a decorator, and those passed to one, as in `fast = numba.njit(slow)`."""
    data = module.source.data
    if not any(word.encode() in data for word in (*_COMPILERS, *_NUMBA_NAMES)):
        return set()
    found: set[ast.AST] = set()
    for name, bindings in module.scopes.all_bindings.items():
        for binding in bindings:
            if not isinstance(binding.node, ast.FunctionDef | ast.ClassDef):
                continue
            decorators = binding.node.decorator_list
            reads = module.scopes.names.get(name, ())
            calls = [
                (call, scope)
                for read, scope in reads
                if isinstance(call := module.parents[read], ast.Call)
                and call.args[:1] == [read]
                and binding in scope.lookup(name)
            ]
            # A function that Python also calls may be given tensors there.
            is_only_compiled = calls and not any(module.call_of(read) for read, _ in reads)
            if any(_compiles(module, each, binding.scope) for each in decorators) or (
                is_only_compiled and any(_compiles(module, *each, is_call=True) for each in calls)
            ):
                found.add(binding.node)
    return found


def _compiles(
    module: Module, node: ast.expr, scope: Scope, is_call: bool = False, depth: int = 0
) -> bool:
    while isinstance(node, ast.Call):
        if any(keyword.arg == "forceobj" for keyword in node.keywords):
            return False  # In this mode Numba runs any Python, tensors included.
        is_partial = module.resolve(node.func, scope) == "functools.partial" and node.args
        node = node.args[0] if is_partial else node.func
    variable, *attributes = ast.unparse(node).split(".")
    for binding in scope.lookup(variable):
        parts = [*binding.imported.split("."), *attributes]
        if binding.imported and parts[-1] in _NUMBA_NAMES:
            return True
        if parts[0] in _COMPILERS and (parts[-1] in _COMPILING_CALLS or not is_call):
            return True
        value = module.assigned_value(binding)
        if value and depth < 2 and _compiles(module, value, binding.scope, is_call, depth + 1):
            return True
    return False
