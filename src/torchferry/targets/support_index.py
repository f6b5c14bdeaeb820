"""Which of PyTorch's names the support package has.

The package imports the framework, so it is read as text. See "Namespaces" in docs/architecture.md.
"""

import os
import re
import runpy
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

from torchferry.scan import torch_names

SUPPORT = Path(__file__).parent.parent / "support"
_Parts = tuple[str, ...]
_DEFINITION = re.compile(
    r"\n(?:(?:async def|def|class) (\w+)|\(?(\w+(?:(?:, | = )\w+)*)\)?(?:: [^=\n]+)? = )"
)
_IMPORT = re.compile(r"\nfrom (\.*)([\w.]*) import (\([^)]*\)|.*)")
_MODULE_ATTRIBUTES = {"__name__", "__file__", "__dict__", "__doc__", "__path__"}


class Found(NamedTuple):
    """The first `covers` parts of a PyTorch name are `path` in the package; then come attributes.

    If `path` is None, part number `covers` is the first that the package lacks.
    """

    path: _Parts | None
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

    def is_module(self, path: _Parts) -> bool:
        return _file_of(path) is not None

    def has_method(self, name: str) -> bool:
        if f"torch.Tensor.{name}" in self.native["UNSUPPORTED"]:
            return False
        spellings = {name, name.removesuffix("_")}
        return any(
            spelling in self.tensor["OWN_METHODS"] or self.find(f"torch.{spelling}").path
            for spelling in spellings
        )

    @cached_property
    def tensor(self) -> dict[str, Any]:
        return runpy.run_path(str(SUPPORT / "_tensor" / "names.py"))

    @cached_property
    def native(self) -> dict[str, Any]:
        return runpy.run_path(str(SUPPORT / "_targets" / self._target / "native.py"))

    def _limited(self, parts: _Parts) -> Found | None:
        limits = self.native["UNSUPPORTED"]
        for length in range(len(parts), 1, -1):
            if (prefix := ".".join(parts[:length])) in limits:
                return Found(None, length, limit=limits[prefix])
        return None

    def _find(self, parts: _Parts) -> Found:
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


def _walk(parts: _Parts) -> Found:
    module: _Parts = ()
    for count, part in enumerate(parts[1:], 2):
        names = _namespace(module)
        inner = names.get(part, (*module, part))
        if part in _MODULE_ATTRIBUTES:
            return Found(parts[1 : count - 1], count - 1, is_module=True)
        if inner is not None and _file_of(inner):
            module = inner
        elif part not in names:
            return Found(None, count)
        elif count < len(parts) and _file_of((*module, part)):
            # An object hides a submodule of its name, which an import statement still reaches.
            hidden = (*module, part)
            if parts[count] not in _namespace(hidden):
                return Found(parts[1:count], count)
            module = hidden
        else:
            return Found(parts[1:count], count)
    return Found(parts[1:], len(parts), is_module=True)


@cache
def _listing(folder: _Parts) -> frozenset[str]:
    """Names are compared here, as some file systems would take `Linear` for `linear.py`."""
    try:
        return frozenset(os.listdir(SUPPORT.joinpath(*folder)))
    except OSError:
        return frozenset()


@cache
def _file_of(module: _Parts) -> Path | None:
    if module and f"{module[-1]}.py" in _listing(module[:-1]):
        return SUPPORT.joinpath(*module[:-1], f"{module[-1]}.py")
    if (not module or module[-1] in _listing(module[:-1])) and "__init__.py" in _listing(module):
        return SUPPORT.joinpath(*module, "__init__.py")
    return None


@cache
def _namespace(module: _Parts, is_topic: bool = False) -> dict[str, _Parts | None]:
    """A module's names. A name that was imported maps to the module that it may be."""
    file = _file_of(module)
    if file is None:
        return {}
    text = "\n" + file.read_text(encoding="utf-8")
    package = module if file.name == "__init__.py" else module[:-1]
    names: dict[str, _Parts | None] = {}
    for dots, origin, imported in _IMPORT.findall(text):
        base = (*package[: len(package) - len(dots) + 1], *filter(None, origin.split(".")))
        if imported.startswith("*"):
            starred = _namespace(base, is_topic=True) if dots else {}
            names.update({name: to for name, to in starred.items() if not name.startswith("_")})
        elif not is_topic or file.name == "__init__.py":
            items = re.sub(r"#.*", "", imported).strip("() ").split(",")
            for words in filter(None, map(str.split, items)):
                is_object = not dots or (origin and _defines(base, words[0]))
                names[words[-1]] = None if is_object else (*base, words[0])
    for defined, assigned in _DEFINITION.findall(text):
        names.update(dict.fromkeys([defined] if defined else re.findall(r"\w+", assigned)))
    return names


def _defines(module: _Parts, name: str) -> bool:
    """Whether `name` is an object of the module, and not just a submodule of it."""
    file = _file_of(module)
    if file is None or _file_of((*module, name)) is None:
        return True
    bound = rf"^(?:def |class |from \.\w+ import .*\b){name}\b|^from \.{name} import \*"
    return bool(re.search(bound, file.read_text(encoding="utf-8"), re.MULTILINE))
