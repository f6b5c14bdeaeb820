"""What a library imports and defines, found without parsing it."""

import re
import sys
from functools import cache
from typing import NamedTuple

from torchferry.libraries.cache import remembered
from torchferry.libraries.environment import Library
from torchferry.libraries.needs import links_torch

_IMPORTED = re.compile(rb"\n[ \t]*(?:from +(\w+)[\w.]* +import|import +(\w+))")
_DEFINED = re.compile(rb"\n(?:class|def) +(\w+)")


class Survey(NamedTuple):
    # Top-level names of other libraries, wherever they are imported.
    imports: list[str]
    # Each top-level class and function, to the files that define one of that name.
    definitions: dict[str, list[str]]
    # Compiled files that are linked with PyTorch.
    binaries: list[str]
    writes_tensorboard: bool


@cache
def survey(library: Library) -> Survey:
    return Survey(*remembered(library.fingerprint, lambda: _read(library)))


def _read(library: Library) -> Survey:
    imports: set[str] = set()
    definitions: dict[str, list[str]] = {}
    writes_tensorboard = False
    for path in library.files:
        text = b"\n" + library.read(path) if path.endswith(".py") else b""
        imports.update((first or second).decode() for first, second in _IMPORTED.findall(text))
        for name in set(_DEFINED.findall(text)):
            definitions.setdefault(name.decode(), []).append(path)
        writes_tensorboard |= b"torch.utils.tensorboard import SummaryWriter" in text
    imports -= {*library.modules, *sys.stdlib_module_names}
    binaries = [path for path in library.files if links_torch(library, path)]
    return Survey(sorted(imports), definitions, binaries, writes_tensorboard)
