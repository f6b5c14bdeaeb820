"""Makes Python run a file's converted code, under the file's own name and line numbers.

Converted code never reaches a `__pycache__` folder, where a run on PyTorch would find it.
"""

import ast
import contextlib
import hashlib
import json
import marshal
import os
import pkgutil
import runpy
import sys
from importlib.machinery import PathFinder, SourceFileLoader
from types import CodeType, ModuleType
from typing import Any, Dict, Optional

_snapshot: Dict[str, Any] = {"files": {}}


def install(file: str) -> None:
    with open(file, "rb") as stream:
        _snapshot.update(json.load(stream), folder=os.path.dirname(file))
    _restart_a_script()
    locator = runpy.run_path(os.path.join(_snapshot["runtime"], "locate.py"))
    locator["project_folders"]().append(_snapshot["root"])
    sys.meta_path[sys.meta_path.index(PathFinder)] = _Finder
    get_code, read_code = SourceFileLoader.get_code, pkgutil.read_code

    def for_imports(loader: SourceFileLoader, fullname: str) -> Optional[CodeType]:
        return code_of(loader.path) or get_code(loader, fullname)

    def for_run_path(stream: Any) -> Optional[CodeType]:
        return code_of(getattr(stream, "name", "")) or read_code(stream)

    SourceFileLoader.get_code = for_imports  # type: ignore[assignment]
    pkgutil.read_code = for_run_path


def code_of(path: str) -> Optional[CodeType]:
    """The file's converted code, or None if it runs as it is."""
    record = _record(path)
    if record is None:
        return None
    name = hashlib.sha256(os.fsencode(path)).hexdigest()[:24]
    cached = os.path.join(_snapshot["folder"], f"{name}.{sys.implementation.cache_tag}")
    stamp = hashlib.sha256(repr((record["key"], record["text"], sys.flags.optimize)).encode())
    with contextlib.suppress(OSError), open(cached, "rb") as stream:
        if stream.read(stamp.digest_size) == stamp.digest():
            return marshal.load(stream)
    code = compile(_tree(path, record), path, "exec", dont_inherit=True)
    with contextlib.suppress(OSError):
        with open(f"{cached}.{os.getpid()}", "wb") as unfinished:
            unfinished.write(stamp.digest() + marshal.dumps(code))
        os.replace(unfinished.name, cached)
    return code


def _record(path: Any) -> Optional[Dict[str, Any]]:
    record = _snapshot["files"].get(os.path.realpath(path)) if isinstance(path, str) else None
    return record if record and record["text"] is not None else None


def _tree(path: str, record: Dict[str, Any]) -> ast.Module:
    tree, origins = ast.parse(record["text"], path), record["lines"]
    for node in ast.walk(tree):
        place = vars(node)
        if "lineno" not in place:
            continue
        ends = [key for key in ("lineno", "end_lineno") if key in place]
        lines = [origins[place[key] - 1] for key in ends]
        place.update(zip(ends, (line for line, _ in lines)))
        if any(is_edited for _, is_edited in lines):  # Columns would underline the wrong text.
            place.update(col_offset=-1, end_col_offset=-1)
    return tree


def _restart_a_script() -> None:
    """The interpreter reads `python SCRIPT` itself, with no hook, so a subprocess starts again."""
    arguments = getattr(sys, "argv", [""])
    if _record(arguments[0]):
        flags = getattr(sys, "orig_argv", [])[1 : -len(arguments)]
        runner = os.path.join(os.path.dirname(__file__), "_torchferry_script.py")
        os.execv(sys.executable, [sys.executable, *flags, runner, *arguments])


class _Finder(PathFinder):
    @classmethod
    def find_spec(cls, fullname: str, path: Any = None, target: Any = None) -> Any:
        # Code that was not converted must fail, and not compute on PyTorch unnoticed.
        if fullname == "torch" and _snapshot["hides_torch"]:
            return None
        spec: Any = super().find_spec(fullname, path, target)
        if spec and fullname == "_pytest.assertion.rewrite":
            load = spec.loader.exec_module

            def load_and_serve(module: ModuleType) -> None:
                load(module)
                _serve_pytest(module)

            spec.loader.exec_module = load_and_serve
        return spec


def _serve_pytest(rewriting: Any) -> None:
    """pytest compiles test files itself, to explain their assertions."""
    usual = rewriting.AssertionRewritingHook.exec_module

    def exec_module(hook: Any, module: ModuleType) -> None:
        __tracebackhide__ = True
        path = str(module.__file__)
        record = _record(path)
        if record is None:
            return usual(hook, module)
        tree = _tree(path, record)
        rewriting.rewrite_asserts(tree, hook.get_data(path), path, hook.config)
        exec(compile(tree, path, "exec", dont_inherit=True), vars(module))

    rewriting.AssertionRewritingHook.exec_module = exec_module
