"""Makes this package importable by its name, wherever the program was started.

Converted files run this by a relative path. Adding the project's folder to `sys.path` instead
would expose every other module in it too.
"""

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from typing import Optional


class _Finder:
    def __init__(self, folder: str) -> None:
        self.parent, self.ferry_name = os.path.split(folder)
        # Held here because runpy may clear this file's globals once it has run.
        self.search = PathFinder.find_spec

    def find_spec(self, name: str, *_: object) -> Optional[ModuleSpec]:
        return self.search(name, [self.parent]) if name == self.ferry_name else None


_finder = _Finder(os.path.dirname(os.path.abspath(__file__)))
if all(getattr(other, "ferry_name", None) != _finder.ferry_name for other in sys.meta_path):
    sys.meta_path.insert(0, _finder)
