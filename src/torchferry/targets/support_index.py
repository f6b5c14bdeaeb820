"""Which of PyTorch's names the runtime has, and how a target's methods are treated."""

import runpy
from functools import cache, cached_property
from typing import Any, NamedTuple

from torchferry.scan import records, torch_names
from torchferry.scan.runtime_source import SUPPORT as SUPPORT
from torchferry.scan.runtime_source import Parts, file_of, namespace

_MODULE_ATTRIBUTES = {"__name__", "__file__", "__dict__", "__doc__", "__path__"}


class Found(NamedTuple):
    """The first `covers` parts of a PyTorch name are `path` in the package; then come attributes.

    If `path` is None, part number `covers` is the first that the package lacks.
    """

    path: Parts | None
    covers: int
    is_module: bool = False
    limit: str = ""


class SupportIndex:
    def __init__(self, target: str) -> None:
        self._target = target
        self._found: dict[str, Found] = {}

    def find(self, dotted: str) -> Found:
        if dotted not in self._found:
            parts = tuple(dotted.split("."))
            self._found[dotted] = self._limited(parts) or self._find(parts)
        return self._found[dotted]

    def is_module(self, path: Parts) -> bool:
        return file_of(path) is not None

    def has_method(self, name: str) -> bool:
        is_refused = f"torch.Tensor.{name}" in self.native["UNSUPPORTED"]
        return name in records.methods() and not is_refused

    @cached_property
    def tensor(self) -> dict[str, Any]:
        """The tables of `_tensor/names.py`, and those that follow from the records."""
        names, ported = runpy.run_path(str(SUPPORT / "_tensor" / "names.py")), records.methods()
        return names | {
            "METHODS": names["UNPORTED_METHODS"].union(ported),
            "SAME_AS_FUNCTION": {name for name in ported if ported[name].kind == "operation"},
        }

    @cached_property
    def native(self) -> dict[str, Any]:
        return runpy.run_path(str(SUPPORT / "_targets" / self._target / "native.py"))

    def _limited(self, parts: Parts) -> Found | None:
        limits = self.native["UNSUPPORTED"]
        for length in range(len(parts), 1, -1):
            if (prefix := ".".join(parts[:length])) in limits:
                return Found(None, length, limit=limits[prefix])
        return None

    def _find(self, parts: Parts) -> Found:
        found = _walk(parts)
        if found.path is not None:
            return found
        # A deep path may reach an object that has a shorter one.
        for length in range(len(parts), found.covers - 1, -1):
            usual = torch_names.usual_path(".".join(parts[: length - 1]), parts[length - 1])
            if usual:
                other = self.find(".".join((usual, *parts[length:])))
                covers = other.covers - usual.count(".") - 1 + length
                if other.path is not None and covers >= length:
                    return other._replace(covers=covers)
        return found


@cache
def support_index(target: str) -> SupportIndex:
    return SupportIndex(target)


def _walk(parts: Parts) -> Found:
    module: Parts = ()
    for count, part in enumerate(parts[1:], 2):
        names = namespace(module)
        inner = names.get(part, (*module, part))
        if part in _MODULE_ATTRIBUTES:
            return Found(parts[1 : count - 1], count - 1, is_module=True)
        if inner is not None and file_of(inner):
            module = inner
        elif part not in names:
            return Found(None, count)
        elif count < len(parts) and file_of((*module, part)):
            # An object hides a submodule of its name, which an import statement still reaches.
            hidden = (*module, part)
            if parts[count] not in namespace(hidden):
                return Found(parts[1:count], count)
            module = hidden
        else:
            return Found(parts[1:count], count)
    return Found(parts[1:], len(parts), is_module=True)
