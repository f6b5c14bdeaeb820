"""Lets `ms.jit` compile a converted module.

The compiler reads source, and cannot read the support package's. So a module's `construct` asks,
at compile time, for a trace of `forward` at the inputs' shapes, and the compiler reads that.
"""

import atexit
import collections
import functools
import importlib.util
import os
import shutil
import sys
import tempfile
import weakref
from typing import Any, Callable, Dict, List, Sequence, Tuple

import mindspore as ms

from . import launching, private
from .tensors import DTYPES, full
from .tracing import Tracer

DYNAMIC = -1
# What a dynamic size is in the two runs of a trace: for the first axis, and for any other.
_BATCH_SIZES, _OTHER_SIZES = (3, 8), (32, 96)
_modules: "weakref.WeakValueDictionary[int, Any]" = weakref.WeakValueDictionary()


class Key:
    """An attribute by which compiled code can name its module. A copy gets its own."""

    def __get__(self, module: Any, owner: Any = None) -> Any:
        if module is not None:
            _modules[id(module)] = module
        return id(module)


class _IsCompiling(ms.ops.PrimitiveWithInfer):
    def __init__(self) -> None:
        super().__init__("FerryIsCompiling")
        self.set_const_prim(True)

    def __infer__(self) -> Dict[str, Any]:
        return {"dtype": None, "shape": None, "value": True}

    def __call__(self) -> bool:
        return False


is_compiling = _IsCompiling()


def signature_of(args: Sequence[Any]) -> Tuple[Any, ...]:
    """Compiled by MindSpore, and constant whatever the dynamic sizes are."""
    signature: Tuple[Any, ...] = ()
    for arg in args:
        if isinstance(arg, ms.Tensor):
            sizes: Tuple[int, ...] = ()
            for size in arg.shape:
                sizes += (size if ms.ops.isconstant(size) else DYNAMIC,)
            signature += ((sizes, arg.dtype),)
        else:
            signature += ((None, arg),)
    return signature


@functools.lru_cache(maxsize=None)
def _folder() -> str:
    folder = tempfile.mkdtemp(prefix="ferry-graphs-")
    atexit.register(shutil.rmtree, folder, True)
    return folder


def _load(text: str, constants: Dict[str, Any]) -> Callable[..., Any]:
    """From a real file, which the compiler opens."""
    descriptor, path = tempfile.mkstemp(".py", "ferry_graph_", _folder())
    with open(descriptor, "w", encoding="utf-8") as file:
        file.write(text)
    spec: Any = importlib.util.spec_from_file_location(os.path.basename(path)[:-3], path)
    sys.modules[spec.name] = loaded = importlib.util.module_from_spec(spec)
    vars(loaded).update(constants)
    spec.loader.exec_module(loaded)
    return loaded.forward


def _stand_in(tracer: Tracer, name: str, sizes: Sequence[int], dtype: Any, seen: List[Any]) -> Any:
    """`jit(dynamic=1)` frees every axis. One that has never varied is held to its size."""
    earlier = [shape for shape in seen if len(shape) == len(sizes) and DYNAMIC not in shape]
    seen.append(sizes)
    runs = []
    for axis, size in enumerate(sizes):
        known = {shape[axis] for shape in earlier} if axis and len(earlier) > 1 else ()
        size = min(known) if size == DYNAMIC and len(known) == 1 else size
        runs.append((size, size) if size != DYNAMIC else _OTHER_SIZES if axis else _BATCH_SIZES)
    kind = next(known for known in DTYPES.values() if known == dtype)
    shapes = list(zip(*runs)) or [(), ()]
    x = tracer.stand_in(name, [full(shape, 0, kind) for shape in shapes], True)
    if any(size == DYNAMIC and a == b for size, (a, b) in zip(sizes, runs)):
        held = tracer.source(tracer.shape(x))
        problem = f"{name} was traced at {held}. Declare its dynamic axes with set_inputs."
        for axis, (a, b) in enumerate(runs):
            if a == b:
                tracer.lines.append(
                    f"if {name}.shape[{axis}] != {a}: raise ValueError({problem!r})"
                )
        tracer.lines.append(f"{name} = {tracer.source(ms.ops.reshape)}({name}, {held})")
    return x


@ms.ops.constexpr(reuse_result=False)
def traced(key: int, signature: Sequence[Any]) -> Callable[..., Any]:
    module, tracer = _modules[key], Tracer()
    seen = module.__dict__.setdefault("_traced_shapes", collections.defaultdict(list))
    names = [f"input_{n}" for n in range(len(signature))]
    args = [
        detail if sizes is None else _stand_in(tracer, name, sizes, detail, seen[name])
        for name, (sizes, detail) in zip(names, signature)
    ]
    enabled, launching.tracer = private.grad_enabled(), tracer
    private.set_grad_enabled(True)
    try:
        tracer.finish(module(*args))
    finally:
        launching.tracer = None
        private.set_grad_enabled(enabled)
    body = "".join(f"    {line}\n" for line in tracer.lines)
    return _load(f"def forward({', '.join(names)}):\n{body}", tracer.constants)
