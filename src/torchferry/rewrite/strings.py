"""Findings for code that is held in strings, which no edit reaches."""

import ast
import re
from collections.abc import Iterator

from torchferry.rewrite.port import Port

_IMPORTERS = {"importlib.import_module", "__import__"}
_RUNNERS = {"eval", "exec"}
_GETTERS = {"operator.methodcaller", "operator.attrgetter"}
_VARIABLES = sorted({part for name in _IMPORTERS | _RUNNERS | _GETTERS for part in name.split(".")})
_IMPORTS_TORCH = re.compile(r"\b(?:import|from)\s+torch\b")
# After a name or a bracket, but not after one of PyTorch's usual namespaces.
_METHOD = re.compile(r"(?<=[\w)\]])(?<!\btorch)(?<!\bnn)(?<!\bF)(?<!\bnp)\.(\w+)\(")


def report_code_in_strings(port: Port) -> None:
    for function, call, text in _calls_with_text(port):
        if function in _IMPORTERS:
            imports_torch, methods = text.partition(".")[0] == "torch", []
        elif function in _RUNNERS:
            imports_torch, methods = bool(_IMPORTS_TORCH.search(text)), _METHOD.findall(text)
        else:
            imports_torch, methods = False, text.split(".")
        differing = [name for name in methods if name in port.index.native["REWRITTEN"]]
        if imports_torch:
            message = "An import from a string is not converted. Write an import statement."
            port.plan.report(call, "code-in-string", "torch", message)
        elif differing and port.around.meets_tensors:
            message = (
                f"A tensor's `{differing[0]}` differs on {port.target.title}, and a string is not"
                " converted. If this reaches a tensor, write it as code."
            )
            port.plan.report(call, "code-in-string", f"torch.Tensor.{differing[0]}", message)


def _calls_with_text(port: Port) -> Iterator[tuple[str, ast.Call, str]]:
    module = port.module
    for variable in _VARIABLES:
        for name, scope in module.scopes.names.get(variable, ()):
            parent = module.parents[name]
            node = parent if isinstance(parent, ast.Attribute) else name
            call, function = module.call_of(node), module.resolve(node, scope) or variable
            if call and call.args and function in _IMPORTERS | _RUNNERS | _GETTERS:
                pieces = (n.value for n in ast.walk(call.args[0]) if isinstance(n, ast.Constant))
                yield function, call, "_".join(piece for piece in pieces if isinstance(piece, str))
