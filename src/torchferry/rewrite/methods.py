"""Edits to methods, attributes and augmented assignments of values that may be tensors."""

import ast
import re
from collections.abc import Iterator

from torchferry.rewrite.port import Port
from torchferry.scan import words
from torchferry.scan.compiled import compiled_definitions
from torchferry.scan.kinds import Kind, Kinds, looks_like_tensor, may_be_tensor
from torchferry.scan.scopes import Scope

_IN_PLACE = {
    ast.Add: "iadd",
    ast.Sub: "isub",
    ast.Mult: "imul",
    ast.Div: "itruediv",
    ast.FloorDiv: "ifloordiv",
    ast.Mod: "imod",
    ast.Pow: "ipow",
    ast.MatMult: "imatmul",
    ast.BitAnd: "iand",
    ast.BitOr: "ior",
    ast.BitXor: "ixor",
    ast.LShift: "ilshift",
    ast.RShift: "irshift",
}
# From the end of an operand to the end of its own parentheses, and on to the next token.
_GAP = rb"(?:[\s\\]|#[^\r\n]*[\r\n])*"
_CLOSERS = re.compile(rb"(?:" + _GAP + rb"\))*")
_OPERATOR = re.compile(rb"(?:[\s\\)]|#[^\r\n]*)*([-+*/%@&|^<>]+=)")
_METHOD_CALL = re.compile(rb"\.\w+\(")
# Tensor methods that are far more often something else's, when nothing shows a tensor.
_COMMON_ELSEWHERE = words("index resize rename names storage put")
_PLAIN = Kind.NUMBER | Kind.TEXT | Kind.CONTAINER
# An annotation is trusted, unless the code then reads an attribute that no such value has.
_PLAIN_ATTRIBUTES = {name for kind in (int, complex, str, list, set, dict) for name in dir(kind)}
# Subclasses, such as torchvision's images, keep their class in the method and not the function.
_KEEPS_SUBCLASS = words("clone detach")
_DEFINES_SUBCLASS = r"__torch_function__|class \w+\([\w., ]*(Tensor|Parameter)\)"
_TAKES_NO_TEXT = words("split max min sort size view add count index resize")


class Methods:
    def __init__(self, port: Port) -> None:
        self._port = port
        self._module = port.module
        self._source = port.source
        self._plan = port.plan
        self._kinds = Kinds(port.module)
        self._compiled = compiled_definitions(port.module)
        self._native = port.index.native
        self._tensor = port.index.tensor
        # A file that already uses Paddle means Paddle's attributes by these names.
        is_foreign = port.target.framework == "paddle" and not self._imports("paddle")
        self._notes = self._tensor["NOTES"] if is_foreign else frozenset()

    def _imports(self, library: str) -> bool:
        bindings = self._module.scopes.all_bindings.values()
        return any((b.imported or "").split(".")[0] == library for each in bindings for b in each)

    def rewrite(self) -> None:
        for node, kind in self._candidates():
            self._attribute(node, kind)
        for statement, scope in self._module.scopes.augmented:
            if not self._is_compiled(scope):
                self._augmented(statement, scope)
        self._reflection()

    def first_risky_call(self) -> ast.Attribute | None:
        """A call on a function's argument that would be rewritten if the file met tensors."""
        scope_of = dict(self._module.scopes.attributes)
        calls = [
            node
            for node, _ in self._candidates()
            if isinstance(node.value, ast.Name)
            and any(isinstance(b.node, ast.arg) for b in scope_of[node].lookup(node.value.id))
            and self._module.call_of(node)
            and self._differs(node)
        ]
        return min(calls, key=self._source.start, default=None)

    def _candidates(self) -> Iterator[tuple[ast.Attribute, Kind]]:
        native, claimed = self._native, self._port.claimed
        names = {*self._tensor["METHODS"], *native["REWRITTEN"], *native["REWRITTEN_STORES"]}
        names = (names | self._notes) - self._tensor["SPARSE_METHODS"]
        for node, scope in self._module.scopes.attributes:
            if node.attr in names and node not in claimed and not self._is_compiled(scope):
                kind = self._receiver(node, scope)
                if may_be_tensor(kind) and self._fits_a_tensor(node, scope):
                    yield node, kind

    def _is_compiled(self, scope: Scope | None) -> bool:
        while self._compiled and scope and scope.node not in self._compiled:
            scope = scope.parent
        return bool(self._compiled and scope)

    def _receiver(self, node: ast.Attribute, scope: Scope) -> Kind:
        kind, classes = self._kinds.of(node.value, scope), self._kinds.classes
        if owner := classes.receiver_class(node.value, scope):
            if classes.is_layer(*owner) or classes.defines(owner[0], node.attr):
                return Kind.OBJECT
            # The class may be mixed into a tensor's, or its function be called on a tensor.
            return Kind.UNKNOWN if self._differs(node) else kind
        is_contradicted = kind and kind in _PLAIN and node.attr not in _PLAIN_ATTRIBUTES
        return Kind.UNKNOWN if is_contradicted and self._differs(node) else kind

    def _is_plain_tensor(self, node: ast.Attribute, kind: Kind) -> bool:
        """Whether the function of the same name can take the method's place."""
        if not looks_like_tensor(kind) or self._port.around.has_text(_DEFINES_SUBCLASS):
            return False
        return kind == Kind.TENSOR or node.attr not in _KEEPS_SUBCLASS

    def _fits_a_tensor(self, node: ast.Attribute, scope: Scope) -> bool:
        call = self._module.call_of(node)
        if call is None:
            in_pattern = (
                isinstance(parent, ast.pattern) for _, parent in self._module.ancestors(node)
            )
            return not any(in_pattern) and not self._module.in_annotation(node)
        keywords = {keyword.arg for keyword in call.keywords}
        if keywords & {"key", "reverse", "sep", "maxsplit"}:
            return False
        if not call.args:
            return bool(keywords) or node.attr != "split"
        return node.attr not in _TAKES_NO_TEXT or self._kinds.of(call.args[0], scope) != Kind.TEXT

    def _attribute(self, node: ast.Attribute, kind: Kind) -> None:
        api, call = f"torch.Tensor.{node.attr}", self._module.call_of(node)
        if isinstance(self._module.parents[node], ast.AugAssign) and isinstance(
            node.ctx, ast.Store
        ):
            return
        is_method = node.attr in self._tensor["METHODS"] and not node.attr.startswith("__")
        if call and is_method and not self._port.index.has_method(node.attr):
            if self._refuse(node, kind, api):
                return
        elif not self._differs(node):
            if call or node.attr in self._native["EXACT_WHEN_INDEXED"]:
                self._plan.count(api, "direct")
            return
        if self._differs(node):
            self._plan.count(api, "support")
            if not (call and self._is_plain_tensor(node, kind) and self._as_function(node, call)):
                self._wrap_receiver(node, f"{self._port.support(node)}.on")

    def _differs(self, node: ast.Attribute) -> bool:
        if node.attr in self._notes:
            return not isinstance(node.ctx, ast.Del)
        if not isinstance(node.ctx, ast.Load):
            return node.attr in self._native["REWRITTEN_STORES"]
        if node.attr not in self._native["REWRITTEN"]:
            return False
        return not (node.attr in self._native["EXACT_WHEN_INDEXED"] and self._is_taken_apart(node))

    def _is_taken_apart(self, node: ast.Attribute) -> bool:
        """Whether only the items of the value are seen, and not its type."""
        call = self._module.call_of(node)
        if call and (call.args or call.keywords):
            return not any(isinstance(argument, ast.Starred) for argument in call.args)
        value = call or node
        match self._module.parents[value]:
            case ast.Subscript(value=owner, slice=index):
                return owner is value and not isinstance(index, ast.Slice)
            case ast.Assign(targets=targets):
                return all(isinstance(target, ast.Tuple | ast.List) for target in targets)
            case (
                ast.For() | ast.comprehension() | ast.Starred() | ast.Call(func=ast.Name(id="len"))
            ):
                return True
        return False

    def _refuse(self, node: ast.Attribute, kind: Kind, api: str) -> bool:
        port = self._port
        reason = port.explain(api, port.index.find(api))
        if kind == Kind.TENSOR:
            self._wrap_receiver(node, port.placeholder(node, api, reason))
        elif looks_like_tensor(kind) or not (
            node.attr in _COMMON_ELSEWHERE or node.attr in self._module.scopes.all_bindings
        ):
            self._wrap_receiver(node, f"{port.support(node)}.on")
        else:
            return False
        if looks_like_tensor(kind):
            self._plan.report(node, "unsupported-method", api, reason)
        else:
            self._plan.report(
                node, "unsupported-method", api, f"If this is a tensor: {reason}", "warning"
            )
        self._plan.count(api, "manual")
        return True

    def _receiver_span(self, node: ast.Attribute | ast.Subscript) -> tuple[int, int]:
        """With the receiver's own parentheses, which `ast` leaves out."""
        closers = _CLOSERS.match(self._source.data, self._source.end(node.value))
        assert closers is not None
        return self._source.start(node), closers.end()

    def _wrap_receiver(self, node: ast.Attribute | ast.Subscript, function: str) -> None:
        start, end = self._receiver_span(node)
        has_parentheses = start < self._source.start(node.value)
        if has_parentheses and not isinstance(node.value, ast.Yield | ast.YieldFrom):
            self._plan.wrap(start, end, function, "")
        else:
            self._plan.wrap(start, end, function + "(", ")")

    def _as_function(self, node: ast.Attribute, call: ast.Call) -> bool:
        start, end = self._receiver_span(node)
        opening = _METHOD_CALL.match(self._source.data, end)
        if (
            node.attr not in self._tensor["SAME_AS_FUNCTION"]
            or opening is None
            or self._source.start(call) != start
            or any(isinstance(argument, ast.GeneratorExp) for argument in call.args)
            or not self._port.index.find(f"torch.{node.attr}").path
        ):
            return False
        self._plan.wrap(start, end, f"{self._port.support(node)}.{node.attr}(", "")
        continues_on_line = not self._source.data[opening.end() :][:1].isspace()
        separator = ", " if continues_on_line else ","
        self._plan.splice(end, opening.end(), separator if call.args or call.keywords else "")
        return True

    def _augmented(self, statement: ast.AugAssign, scope: Scope) -> None:
        target, function = statement.target, _IN_PLACE[type(statement.op)]
        is_addition = isinstance(statement.op, ast.Add)
        if not may_be_tensor(self._kinds.of(target, scope)) or target in self._port.claimed:
            return
        operand = self._kinds.of(statement.value, scope)
        if is_addition and operand and operand in Kind.TEXT | Kind.CONTAINER:
            return  # PyTorch adds neither to a tensor.
        self._plan.count(f"torch.Tensor.__{function}__", "support")
        support = self._port.support(statement)
        if not self._is_plain_name(target, scope):
            assert not isinstance(target, ast.Name)
            self._wrap_receiver(target, f"{support}.slot")
            return
        operator = _OPERATOR.match(self._source.data, self._source.end(target))
        assert operator is not None
        is_bare = isinstance(statement.value, ast.Tuple | ast.Yield | ast.YieldFrom | ast.Starred)
        opening = f"= {support}.{function}({ast.unparse(target)}," + " (" * is_bare
        self._plan.splice(*operator.span(1), opening)
        self._plan.wrap(operator.start(1), self._source.end(statement), "", ")" * (1 + is_bare))

    def _is_plain_name(self, node: ast.expr, scope: Scope) -> bool:
        """Whether the left side can be written out a second time, as it is."""
        special = (self._native["REWRITTEN"], self._native["REWRITTEN_STORES"])
        while isinstance(node, ast.Attribute):
            is_own = isinstance(node.value, ast.Name) and not may_be_tensor(
                self._receiver(node, scope)
            )
            if not is_own and any(node.attr in names for names in special):
                return False
            node = node.value
        return isinstance(node, ast.Name) and node not in self._port.claimed

    def _reflection(self) -> None:
        """`getattr(x, name)` may reach any method, so `x` goes through `on`."""
        for function, special in (("getattr", "REWRITTEN"), ("setattr", "REWRITTEN_STORES")):
            for name, scope in self._module.scopes.names.get(function, ()):
                call = self._module.call_of(name)
                if not call or len(call.args) < 2 or scope.lookup(function):
                    continue
                if self._is_compiled(scope):
                    continue
                owner, attribute = call.args[:2]
                is_same = (
                    isinstance(attribute, ast.Constant)
                    and attribute.value not in self._native[special]
                )
                if is_same or isinstance(owner, ast.Starred | ast.Yield | ast.YieldFrom):
                    continue
                if may_be_tensor(self._kinds.of(owner, scope)):
                    start, end = self._source.start(owner), self._source.end(owner)
                    self._plan.wrap(start, end, f"{self._port.support(owner)}.on(", ")")
                    self._plan.count(f"torch.Tensor.__{function}__", "support")
