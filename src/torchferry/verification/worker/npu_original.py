"""The original's side of an Ascend port: it runs without a GPU, and its calls are recorded."""

from __future__ import annotations

import re
import sys
from typing import Any

import torch
from torch.overrides import TorchFunctionMode, resolve_name

from ...workers.wire import Message
from .project import Project

SHAPES_KEPT = 3
# Modules whose frames lie between a call and the mode that sees it.
GO_BETWEENS = {
    __name__,
    *(
        f"torch.{name}"
        for name in ("_jit_internal", "_ops", "_tensor", "functional", "nn.functional", "overrides")
    ),
}
ACCELERATOR = re.compile(r"(cuda|npu)(:\d+)?")


def _on_cpu(value: Any) -> Any:
    is_device = isinstance(value, (str, torch.device)) and ACCELERATOR.fullmatch(str(value))
    return "cpu" if is_device else value


class CudaOnCpu(TorchFunctionMode):
    """Gives the CPU to code that asks for a GPU outright."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(func, "__name__", "")
        if name in ("cuda", "pin_memory"):
            return args[0]
        if name in ("to", "_parse_to", "device"):
            args = [_on_cpu(each) for each in args]
        return func(*args, **{key: _on_cpu(value) for key, value in (kwargs or {}).items()})


def run_cuda_on_cpu() -> None:
    for name in ("set_device", "synchronize", "reset_peak_memory_stats"):
        setattr(torch.cuda, name, lambda *args, **kwargs: None)
    torch.cuda.is_bf16_supported = lambda *args, **kwargs: True
    torch.serialization.register_package(
        0,
        lambda storage: None,
        lambda storage, place: storage if ACCELERATOR.fullmatch(place) else None,
    )
    CudaOnCpu().__enter__()


class Recorder(TorchFunctionMode):
    """Notes the dtype and shape of the first operand of each call that the user's code makes."""

    def __init__(self, project: Project) -> None:
        super().__init__()
        self._project = project
        self._sites: dict[tuple[str, int, str], Message] = {}
        self._first_shapes: dict[Any, Any] = {}

    def calls(self) -> list[Message]:
        return list(self._sites.values())

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        operand = args[0] if args else next(iter((kwargs or {}).values()), None)
        if isinstance(operand, (list, tuple)) and operand:
            operand = operand[0]
        result = func(*args, **(kwargs or {}))
        name = getattr(func, "__name__", "__get__")
        first = next(iter(result), None) if isinstance(result, (list, tuple)) else result
        computes = isinstance(first, torch.Tensor) or (first is None and name.endswith("_"))
        if computes and isinstance(operand, torch.Tensor) and name not in ("__get__", "__set__"):
            self._record(func, operand)
        return result

    def _record(self, func: Any, operand: Any) -> None:
        frame: Any = sys._getframe(2)
        while frame.f_globals.get("__name__") in GO_BETWEENS:
            frame = frame.f_back
        owner = frame.f_locals.get("self") if "self" in frame.f_code.co_varnames[:1] else None
        if self._project.path_of(frame.f_code.co_filename):
            api = (
                f"torch.ops.{func}"
                if hasattr(func, "overloadpacket")
                else resolve_name(func) or f"torch.{func.__name__}"
            )
        elif isinstance(owner, torch.nn.Module) and frame.f_code.co_name.endswith("forward"):
            api = f"torch.nn.{type(owner).__name__}"
        else:
            return
        place = self._project.here()
        if place is None or operand.is_nested:
            return
        blank: Message = {
            "path": place[0],
            "line": place[1],
            "api": api,
            "dtypes": [],
            "shapes": [],
        }
        site = self._sites.setdefault((*place, api), blank)
        dtype, shape = str(operand.dtype).rpartition(".")[2], list(operand.shape)
        if dtype not in site["dtypes"]:
            site["dtypes"].append(dtype)
        # One line may serve many layers, each with a steady shape of its own.
        first = self._first_shapes.setdefault((id(owner), frame.f_code, frame.f_lasti), shape)
        for each in (first, shape) if first != shape else ():
            if each not in site["shapes"] and len(site["shapes"]) < SHAPES_KEPT:
                site["shapes"].append(each)
