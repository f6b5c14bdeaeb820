"""The type of a tensor as a port's owner sees it, written from the operations' records."""

import ast
from functools import cache

from torchferry.scan import records
from torchferry.scan.runtime_source import SUPPORT

# With `Any` on both counts, it passes wherever the target's own class does, and the reverse.
_HEAD = '''Tensor: TypeAlias = _Tensor | Any

class _Tensor(Any):
    """One of the target's own tensors, with PyTorch's methods."""

'''


@cache
def backend_stub() -> bytes:
    """`_backend.pyi`, whose own `Tensor` has only what the runtime's common code may use."""
    text = (SUPPORT / "_backend.pyi").read_text(encoding="utf-8")
    nodes = [node for node in ast.parse(text).body if isinstance(node, ast.ClassDef | ast.If)]
    lines = text.splitlines(keepends=True)
    methods = [_signature(name, record) for name, record in sorted(records.methods().items())]
    lines[nodes[0].lineno - 1 : nodes[-1].end_lineno] = [_HEAD, *methods]
    return "".join(lines).encode()


def _signature(name: str, record: records.Record) -> str:
    returns = "Tensor" if record.returns_tensor else "Any"
    given = record.function.args.args[1:] if record.function else []
    # NumPy's spellings, such as `axis=`, and PyTorch's other overloads are taken too.
    named = [f"{argument.arg}: Any = ..." for argument in given]
    parameters = ", ".join(["self", *named, "*args: Any", "**kwargs: Any"])
    return f"    def {name}({parameters}) -> {returns}: ...\n"
