"""Whether a file differentiates a gradient. The target must know before the forward pass runs."""

import ast

from torchferry.scan.module import Module

_ALWAYS_TWICE = {"torch.autograd.functional.hessian"}


def takes_second_derivatives(module: Module) -> bool:
    if any(use.name in _ALWAYS_TWICE for use in module.uses):
        return True
    return b"create_graph" in module.source.data and any(
        isinstance(node, ast.keyword)
        and node.arg == "create_graph"
        and getattr(node.value, "value", True) is not False
        for node in module.parents
    )
