"""One file's native port: statements, the expressions in them, and then its imports."""

import ast
import re
from collections.abc import Callable

from torchferry.native.imports import Imports
from torchferry.native.layout import Code, level_of
from torchferry.native.members import Members
from torchferry.native.names import Names
from torchferry.native.sites import Sites
from torchferry.native.starts import Starts
from torchferry.native.survey import Survey
from torchferry.native.table import LAYER, TENSOR, entries
from torchferry.native.values import NUMBERS, TENSORS, UNKNOWN, is_layer
from torchferry.rewrite.plan import Plan
from torchferry.scan.module import Module
from torchferry.targets import Target

_FORWARD = {"paddle": "forward", "mindspore": "construct"}
_FUNCTION = "torch.autograd.Function"
_OPERATORS = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.Pow: "pow"}
# Parts of the names of PyTorch's layers that the target's classes do not have.
_CLASS_WORDS = {
    "paddle": re.compile(r"(Conv|Norm|Pool|Transpose)[123]d|ConvTranspose"),
    "mindspore": re.compile(r"^Linear$|ConvTranspose"),
}


class NativePort:
    def __init__(self, module: Module, plan: Plan, target: Target, survey: Survey) -> None:
        self.sites = Sites(module, plan, target, survey, self._expression)
        self._module, self._plan, self._target = module, plan, target.name
        self._source, self._text, self._values = module.source, self.sites.text, self.sites.values
        self._names, self._members = Names(self.sites), Members(self.sites)
        drawn = [
            use.call
            for use in module.uses
            if use.call
            and f"{target.name}-starts" in getattr(self._values.entry(use.node), "traits", ())
        ]
        self._starts = Starts(module, self._values, drawn)

    def rewrite(self, owns: Callable[[str], bool], helpers_import: Callable[[str], str]) -> None:
        for node in ast.walk(self._module.tree):
            if isinstance(node, ast.stmt) and not self._statement(node):
                for edit in self._text.edits(node):
                    self._plan.splice(*edit)
            elif isinstance(node, ast.Attribute) and node.attr == "__name__":
                self._report_class_names(node)
        for statement in self._starts.after:
            line = self._source.line(statement.end_lineno or 0)
            indent = self._source.line(statement.lineno)[: statement.col_offset].decode()
            end = self._source.line_starts[(statement.end_lineno or 0) - 1] + len(
                line.rstrip(b"\r\n")
            )
            call = f"{self._text.spell('helpers.init_like_torch')}(self)"
            self._plan.insert(end, self._source.newline + indent + call)
        Imports(self.sites, owns).rewrite(helpers_import)

    def _expression(self, node: ast.expr) -> Code | None:
        code = self._converted(node)
        if node in self._starts.wrapped:
            inner = code or self._text.spliced(node)
            return Code(f"{self._text.spell('helpers.init_like_torch')}({inner.text})")
        return code

    def _converted(self, node: ast.expr) -> Code | None:
        if self._names.owns(node):
            return self._names.value(node)
        match node:
            case ast.Call(func=function) if self._names.owns(function):
                return self._names.call(node)
            case ast.Call(func=ast.Name(id="getattr" | "hasattr"), args=[_, *_]):
                return self._names.chosen_by_name(node)
            case ast.Call(func=ast.Attribute() as function):
                return self._members.call(node, function)
            case ast.Attribute(attr="forward") if self._is_forward_of_layer(node.value):
                owner = self._text.render(node.value).within(level_of(node))
                return Code(f"{owner}.{_FORWARD[self._target]}")
            case ast.Subscript(value=generic) if self._names.owns(generic):
                return Code("object") if self._text.render(generic).text == "object" else None
            case ast.Attribute():
                return self._members.attribute(node)
            case ast.BinOp(left=left, op=operator, right=right) if type(operator) in _OPERATORS:
                entry = entries().get(f"operator.{_OPERATORS[type(operator)]}")
                given = {"left": left, "right": right}
                if entry and (row := self.sites.choose(entry, given, node).row):
                    return self.sites.fill(entry, row, given, node)
        return None

    def _is_forward_of_layer(self, owner: ast.AST | None) -> bool:
        """Every `forward` but a custom function's is renamed, so that callers and mixins agree."""
        name = getattr(owner, "name", None) or getattr(owner, "id", "")
        is_function = self.sites.survey.classes.get(name) == _FUNCTION
        return _FORWARD[self._target] != "forward" and not is_function

    def _statement(self, node: ast.stmt) -> bool:
        """Returns whether the whole statement was replaced."""
        code = None
        match node:
            case ast.FunctionDef(name="forward"):
                owner = self._values.class_around(node)
                if owner and self._is_forward_of_layer(owner):
                    start = self._source.data.index(b"forward", self._source.start(node))
                    self._plan.splice(start, start + len("forward"), _FORWARD[self._target])
            case ast.Assign(targets=[ast.Subscript(value=written)]):
                code = self._refused_write(written)
            case ast.Assign(targets=[ast.Attribute() as place], value=value):
                code = self._assignment(node, place, value)
            case ast.AugAssign(target=ast.Subscript(value=written)):
                code = self._refused_write(written)
            case ast.AugAssign():
                code = self._refused_write(node.target) or self._augmented(node)
        if code:
            text = self._text.whole(code, self._source.text(node)).text
            self._plan.splice(self._source.start(node), self._source.end(node), text)
        return code is not None

    def _refused_write(self, written: ast.expr) -> Code | None:
        refusal = self._members.refuse_view_write(written)
        return refusal and Code(refusal.text + "()")

    def _assignment(self, node: ast.stmt, place: ast.Attribute, value: ast.expr) -> Code | None:
        member = self._members.find(place, f"{place.attr}=")
        entry = member.entry if member else None
        if not entry and getattr(place.value, "id", "") == "self":
            entry = entries()[f"{LAYER}.buffer="] if self._values.is_buffer(place) else None
        given = {"self": place.value, "value": value, "name": ast.Constant(place.attr)}
        row = self.sites.choose(entry, given, node).row if entry else None
        return self.sites.fill(entry, row, given, node) if entry and row else None

    def _augmented(self, node: ast.AugAssign) -> Code | None:
        """The targets' `+=` makes a new tensor, which is enough unless another holds the old."""
        place, kinds = node.target, self._values.of(node.target)
        is_tensor = kinds == {TENSOR} or getattr(place, "attr", "") == "data"
        operand = self._values.of(node.value)
        may_be_tensor = kinds <= TENSORS | {UNKNOWN} and (kinds | operand) & TENSORS
        if not (is_tensor or may_be_tensor) or not operand <= TENSORS | NUMBERS | {UNKNOWN}:
            return None
        if self.sites.writes.is_private(place) or any(map(is_layer, kinds)):
            return None
        old = self._text.free_name("old")
        change = ast.BinOp(ast.Name(old), node.op, ast.Name("_"))
        operand_text = self._text.render(node.value).within(level_of(change) + 1)
        new = Code(ast.unparse(change).removesuffix("_") + operand_text)
        write = self._members.in_place(place, old, new)
        return write if is_tensor else Code(f"{self._text.render(place).text} = {write.text}")

    def _report_class_names(self, node: ast.Attribute) -> None:
        """`"BatchNorm2d" in type(m).__name__` would quietly stop matching."""
        parents = (parent for _, parent in self._module.ancestors(node))
        function = next((each for each in parents if isinstance(each, ast.FunctionDef)), None)
        for each in ast.walk(function) if function else ():
            if isinstance(each, ast.Constant) and _CLASS_WORDS[self._target].search(
                str(each.value)
            ):
                message = (
                    f"{self.sites.target.title}'s layers have other class names, so this text no"
                    " longer matches them. Test the layer with `isinstance` in the original."
                )
                if str(each.value).isidentifier():
                    self._plan.report(each, "code-in-string", str(each.value), message)
