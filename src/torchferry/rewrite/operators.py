"""Names whose support depends on the code around them, and not on the support package alone."""

import ast
import re

from torchferry.rewrite.port import Port
from torchferry.scan.module import Use
from torchferry.targets.support_index import Found

_ONLY_NAMED = re.compile(r"torch\.(uint(16|32|64)|complex32|chalf|float8_\w+fnuz?)")
_CASTS = ("to", "type", "view")


def found_in_context(port: Port, use: Use) -> Found:
    found, parts = port.index.find(use.name), use.name.split(".")
    if found.path is None and parts[1:2] == ["ops"] and found.covers == 3:
        # The project's own operators exist once `torch.library` has run.
        # Each pattern begins with plain text, which is found far faster in a large library.
        space = parts[2]
        patterns = rf"""{space}::(?<=["']{space}::)""", rf"""Library\(\s*["']{space}["']"""
        is_own = any(map(port.around.has_text, patterns))
        return Found(("ops",), 2, is_module=True) if is_own else found
    if found.path is not None and _ONLY_NAMED.fullmatch(use.name) and _makes_a_tensor(port, use):
        return Found(None, 2, limit=f"no tensor of a port can be {use.name}. Use a wider dtype.")
    return found


def _makes_a_tensor(port: Port, use: Use) -> bool:
    match port.module.parents[use.node]:
        case ast.keyword(arg="dtype"):
            return True
        case ast.Call(func=ast.Attribute(attr=method)):
            return method in _CASTS
    return False
