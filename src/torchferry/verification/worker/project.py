"""Tells the user's code from the frameworks', so that a report can name the user's line."""

from __future__ import annotations

import inspect
import os
import sys
from types import FrameType
from typing import Any, Iterable, Iterator, Optional, Tuple

# A path from the project's root, with forward slashes, and a line.
Place = Optional[Tuple[str, int]]
TORCHFERRY = os.path.join(os.path.abspath(os.path.join(__file__, "..", "..", "..")), "")


def frames() -> Iterator[FrameType]:
    """The stack, innermost first."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        yield frame
        frame = frame.f_back


class Project:
    def __init__(self, root: str, support: str | None) -> None:
        self.root = os.path.join(os.path.abspath(root), "")
        self.support = support
        self._paths: dict[str, str | None] = {}

    def path_of(self, filename: str) -> str | None:
        """The file's path in the project, or None if it is not the user's own code."""
        if filename not in self._paths:
            absolute = os.path.abspath(filename)
            parts = absolute[len(self.root) :].split(os.sep)
            foreign = (
                filename.startswith("<")
                or not absolute.startswith(self.root)
                or absolute.startswith(TORCHFERRY)
                or "/".join(parts).startswith(f"{self.support}/")
                or parts[-1] in ("port_helpers.py", "torch_weights.py")  # A native port's.
                or "site-packages" in parts
            )
            self._paths[filename] = None if foreign else "/".join(parts)
        return self._paths[filename]

    def defines(self, kind: type) -> bool:
        """Whether the class is the user's own."""
        filename = getattr(sys.modules.get(kind.__module__), "__file__", None)
        return bool(filename and self.path_of(filename))

    def innermost(self, stack: Iterable[tuple[str, int]]) -> Place:
        """The first of these (file name, line) pairs that is the user's."""
        for filename, line in stack:
            path = self.path_of(filename)
            if path is not None:
                return path, line
        return None

    def here(self) -> Place:
        """The user's line that is running."""
        return self.innermost((frame.f_code.co_filename, frame.f_lineno) for frame in frames())

    def forward_of(self, module: Any) -> Place:
        """Where the user defined this module's computation. None for a built-in layer."""
        for owner in type(module).__mro__:
            for name in ("forward", "construct"):
                function = vars(owner).get(name)
                if inspect.isfunction(function):
                    code = getattr(inspect.unwrap(function), "__code__", function.__code__)
                    return self.innermost([(code.co_filename, code.co_firstlineno)])
        return None
