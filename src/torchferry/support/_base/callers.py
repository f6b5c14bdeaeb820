"""The one place that reads the caller's frame.

`x[0]`, `x + y` and `x.shape` are written alike in PyTorch and in the target, so no argument tells
the target's own code, which must keep its own behaviour, from a port's.
"""

import dis
import sys
from typing import Tuple

_RUNTIME = __name__.rsplit(".", 2)[0] + "."


def is_called_from(packages: Tuple[str, ...]) -> bool:
    """Whether the function that asks was called by a module whose name begins with one of these."""
    return sys._getframe(2).f_globals.get("__name__", "").startswith(packages)


def is_called_by_native_code(packages: Tuple[str, ...]) -> bool:
    """Also true of a module that has imported the target, and nothing of this package."""
    names = sys._getframe(2).f_globals
    if names.get("__name__", "").startswith(packages):
        return True
    modules = [value.__name__ for value in list(names.values()) if type(value) is type(sys)]
    if any(f"{name}.".startswith(_RUNTIME) for name in modules):
        return False
    return any(f"{name}.".startswith(packages) for name in modules)


def is_called_by_statement() -> bool:
    """Whether an operator called the function that asks, and not a call such as `operator.iadd`."""
    frame = sys._getframe(2)
    return dis.opname[frame.f_code.co_code[frame.f_lasti]].startswith(("BINARY_OP", "INPLACE_"))
