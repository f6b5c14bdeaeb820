"""The places where a file calls a method that may be a tensor's."""

import ast
from collections.abc import Container, Iterator
from typing import NamedTuple

from torchferry.catalog.tables import words
from torchferry.scan.kinds import Kinds, looks_like_tensor, may_be_tensor
from torchferry.scan.module import Module

# Unless the receiver shows itself a tensor, these are far more often something else's.
_COMMON_ELSEWHERE = words("values indices split sort mode add index count resize")


class MethodCall(NamedTuple):
    """`certain` says that the source shows the receiver to be a tensor."""

    api: str
    node: ast.Attribute
    call: ast.Call
    certain: bool


def method_calls(module: Module, apis: Container[str]) -> Iterator[MethodCall]:
    """Calls of those `apis` that are named `torch.Tensor.method`, in a file that uses PyTorch."""
    if not module.uses and "torch" not in module.scopes.all_bindings:
        return
    kinds, named = Kinds(module), {use.node for use in module.uses}
    for node, scope in module.scopes.attributes:
        api, call = f"torch.Tensor.{node.attr}", module.call_of(node)
        if call and api in apis and node not in named and not module.resolve(node, scope):
            kind = kinds.of(node.value, scope)
            certain = looks_like_tensor(kind)
            if certain or (may_be_tensor(kind) and node.attr not in _COMMON_ELSEWHERE):
                yield MethodCall(api, node, call, certain)
