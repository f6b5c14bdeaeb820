"""Runs a script as `python SCRIPT` does, but through the loader that serves converted code."""

import builtins
import os
import sys
from importlib.machinery import SourceFileLoader
from types import ModuleType
from typing import Any


def main() -> None:
    del sys.argv[0]
    path = os.path.abspath(sys.argv[0])
    if not getattr(sys.flags, "safe_path", False):
        sys.path[0] = os.path.dirname(os.path.realpath(path))
    loader, show = SourceFileLoader("__main__", path), sys.excepthook

    def show_without_this_file(kind: Any, error: BaseException, frames: Any) -> None:
        while frames and frames.tb_frame.f_globals is globals():
            frames = frames.tb_next
        show(kind, error.with_traceback(frames), frames)

    sys.excepthook = show_without_this_file
    module = sys.modules["__main__"] = ModuleType("__main__")
    vars(module).update(__file__=path, __loader__=loader, __builtins__=builtins, __cached__=None)
    code = sys.modules["_torchferry_hooks"].code_of(path)
    exec(code or compile(loader.get_data(path), path, "exec", dont_inherit=True), vars(module))


if __name__ == "__main__":
    main()
