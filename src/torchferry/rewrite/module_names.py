"""Code that recognises one of PyTorch's classes by its text, or by that of its `__module__`."""

import ast
import re
from collections.abc import Iterator

from torchferry.rewrite.port import Port

_SUBMODULE = re.compile(r"torch(\.[\w.]*)")


def rewrite_module_names(port: Port) -> None:
    """In `hook.__module__ == "torch.nn.utils.weight_norm"`, name the runtime's module instead."""
    if b"__module__" not in port.source.data:
        return
    for node in port.module.parents:
        if isinstance(node, ast.Attribute) and node.attr == "__module__":
            for text in _compared_with(port, node):
                found = _SUBMODULE.fullmatch(text.value) if isinstance(text.value, str) else None
                quote = port.source.text(text)[-1]
                if found:
                    name = f"{port.support(text)}.__name__"
                    port.plan.replace(text, f"{name} + {quote}{found[1]}{quote}")
                    port.plan.count(found[0].rstrip("."), "support")


def rewrite_class_texts(port: Port) -> None:
    """In `"torch" in str(type(x))`, give the class the text that it has in PyTorch."""
    if not re.search(rb"(?:str|repr)\(type\(", port.source.data):
        return
    for node in port.module.parents:
        match node:
            case ast.Compare(
                left=ast.Constant(value=str(part)),
                ops=[ast.In() | ast.NotIn()],
                comparators=[ast.Call(func=ast.Name(id="str" | "repr"), args=[ast.Call() as cls])],
            ) if "torch" in part and getattr(cls.func, "id", "") == "type":
                start, end = port.source.start(cls), port.source.end(cls)
                port.plan.wrap(start, end, f"{port.support(cls)}.class_text(", ")")
                port.plan.count("torch.Tensor", "support")


def _compared_with(port: Port, node: ast.Attribute) -> Iterator[ast.Constant]:
    parent, others = port.module.parents[node], []
    if isinstance(parent, ast.Compare) and len(parent.ops) == 1:
        others = [parent.left, *parent.comparators]
    elif isinstance(parent, ast.Attribute) and parent.attr == "startswith":
        call = port.module.call_of(parent)
        others = call.args[:1] if call else []
    for other in others:
        items = other.elts if isinstance(other, ast.Tuple | ast.List | ast.Set) else [other]
        yield from (item for item in items if isinstance(item, ast.Constant))
