"""Records each call, operator and subscript of the user's code that gives a tensor.

It works on the source, so it sees the same on PyTorch, in a port and in code edited by hand.
"""

from __future__ import annotations

import ast
import builtins
import inspect
from typing import Any

import numpy as np

from ...workers.wire import Message
from .calls import Calls
from .probes import add_probes
from .values import sketch

RECORDER = "_torchferry_operations"
SKETCH_SIZE = 4093  # A prime, so that no layout lines up with it.
MAX_OPERATIONS = 20_000
SYMBOLS = {
    "Add": "+",
    "Sub": "-",
    "Mult": "*",
    "Div": "/",
    "FloorDiv": "//",
    "Mod": "%",
    "Pow": "**",
    "MatMult": "@",
    "USub": "-",
    "Invert": "~",
    "BitAnd": "&",
    "BitOr": "|",
    "BitXor": "^",
    "Lt": "<",
    "LtE": "<=",
    "Gt": ">",
    "GtE": ">=",
    "Eq": "==",
    "NotEq": "!=",
}
# These need the tensor itself, where a copy would do for arithmetic.
BY_IDENTITY = frozenset(
    """
    grad backward register_hook retain_grad isinstance id type setattr append extend insert
    save_for_backward register_buffer register_parameter iadd isub imul itruediv
    """.split()  # noqa: SIM905
)


def _is_proxy(node: ast.expr) -> bool:
    """`ferry.on(x)`, which stands for `x`."""
    return isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "on" and bool(node.args)


def _spelling(node: ast.expr) -> str:
    if isinstance(node, ast.Attribute):
        owner = _spelling(node.value)
        return f"{owner}.{node.attr}" if owner else node.attr
    if isinstance(node, ast.Call) and _is_proxy(node):
        return _spelling(node.args[0])
    if isinstance(node, ast.Subscript):
        return _spelling(node.value) + "[...]"
    return getattr(node, "id", "")


class _Rewriter(ast.NodeTransformer):
    """Turns `f(x)` into `result(site, callee(site, f)(operand(site, x)))`, and so on."""

    def __init__(self, sites: list[Message], path: str) -> None:
        self.sites, self.path = sites, path

    def visit(self, node: Any) -> Any:
        if type(node).__name__ in ("arguments", "MatchValue", "MatchMapping"):
            return node
        if isinstance(node, ast.AnnAssign):  # Dataclasses read the annotation's text.
            node.value = node.value and self.visit(node.value)
            return node
        return super().visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if _is_proxy(node):
            return self.generic_visit(node)
        site = self._site(node, _spelling(node.func) or "a call")
        self.generic_visit(node)
        method: Any = node.func
        if isinstance(method, ast.Attribute):
            receiver: Any = method.value
            if _is_proxy(receiver):
                receiver.args[0] = self._through("operand", site, receiver.args[0])
            else:
                method.value = self._through("operand", site, receiver)
        node.func = self._through("callee", site, method)
        node.args = [self._through("operand", site, each) for each in node.args]
        for keyword in node.keywords:
            keyword.value = self._through("operand", site, keyword.value)
        return self._through("result", site, node)

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        return self._operator(node, SYMBOLS.get(type(node.op).__name__), "left", "right")

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        return self._operator(node, SYMBOLS.get(type(node.op).__name__), "operand")

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        return self._operator(node, SYMBOLS.get(type(node.ops[0]).__name__), "left")

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        return self._operator(node, "[...]" if isinstance(node.ctx, ast.Load) else None, "value")

    def _operator(self, node: ast.expr, symbol: str | None, *fields: str) -> ast.AST:
        self.generic_visit(node)
        if symbol is None:
            return node
        site = self._site(node, symbol)
        for field in fields:
            setattr(node, field, self._through("operand", site, getattr(node, field)))
        return self._through("result", site, node)

    def _site(self, node: ast.expr, name: str) -> int:
        self.sites.append({"name": name, "place": (self.path, node.lineno)})
        return len(self.sites) - 1

    def _through(self, method: str, site: int, value: ast.expr) -> ast.expr:
        if isinstance(value, ast.Starred):
            return value
        call: Any = ast.parse(f"{RECORDER}.{method}({site})", mode="eval").body
        for node in ast.walk(call):
            ast.copy_location(node, value)
        call.args.append(value)
        return call


class Operations:
    """With `gradients`, also records the gradient that each one receives and passes back."""

    def __init__(self, calls: Calls, gradients: bool) -> None:
        self.calls, self.framework, self.gradients = calls, calls.framework, gradients
        self.recording = False
        self._sites: list[Message] = []
        self._records: list[Message] = []
        self._operands: dict[int, list[Message]] = {}
        self._own_calls: set[int] = set()
        vars(builtins)[RECORDER] = self
        add_probes(calls.project, self._probe)

    def take(self) -> list[Message]:
        records, self._records = self._records, []
        return records

    def callee(self, site: int, function: Any) -> Any:
        """A call of the user's own code is no operation: those inside it are."""
        if self._wants(site):
            project = self.calls.project
            if isinstance(function, self.framework.module_types):
                own = project.forward_of(function) is not None
            else:
                routine = inspect.isfunction(function) or inspect.ismethod(function)
                code = getattr(function, "__code__", None) if routine else None
                own = code is not None and project.path_of(code.co_filename) is not None
            if own:
                self._own_calls.add(site)
        return function

    def operand(self, site: int, value: Any) -> Any:
        if not self._wants(site):
            return value
        if type(value) in (list, tuple) and value and all(map(self.framework.is_tensor, value)):
            items = [self.operand(site, item) for item in value]
            return value if all(map(lambda a, b: a is b, items, value)) else type(value)(items)
        if not self.framework.is_tensor(value):
            return value
        seen = self._describe(value)
        self._operands.setdefault(site, []).append(seen)
        name = self._sites[site]["name"].rpartition(".")[2]
        if name in BY_IDENTITY or name.endswith("_"):
            return value
        return self._tapped(value, seen)

    def result(self, site: int, value: Any) -> Any:
        operands = self._operands.pop(site, [])
        if not self._wants(site):
            return value
        several = isinstance(value, (list, tuple))
        tensors = [
            each for each in (value if several else [value]) if self.framework.is_tensor(each)
        ]
        if tensors:
            seen = [self._describe(tensor) for tensor in tensors]
            module = (self.calls.current() or {}).get("module")
            record = dict(self._sites[site], module=module, operands=operands, results=seen)
            self._records.append(record)
            for tensor, entry in zip(tensors, seen):
                if self.gradients and self.framework.is_differentiable(tensor):
                    self.framework.on(tensor).register_hook(self._keeper(entry))
        return value

    def _probe(self, tree: ast.Module, path: str) -> None:
        _Rewriter(self._sites, path).visit(tree)

    def _wants(self, site: int) -> bool:
        room = len(self._records) < MAX_OPERATIONS and site not in self._own_calls
        return self.recording and room and self.calls.on_own_thread()

    def _describe(self, tensor: Any, key: str = "value") -> Message:
        array = self.framework.read(tensor)
        flaw = (
            "NaN"
            if np.isnan(array.values).any()
            else "infinity" * np.isinf(array.values).any().item()
        )
        return {key: sketch(array, SKETCH_SIZE), f"{key} flaw": flaw}

    def _keeper(self, entry: Message) -> Any:
        def keep(gradient: Any) -> None:
            if gradient is not None:
                entry.update(self._describe(gradient, "gradient"))

        return keep

    def _tapped(self, tensor: Any, entry: Message) -> Any:
        if not self.gradients or not self.framework.is_differentiable(tensor):
            return tensor
        entry["tapped"] = True
        return self.framework.tapped(tensor, self._keeper(entry))
