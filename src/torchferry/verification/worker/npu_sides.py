"""The two sides of a port to Ascend. Both are PyTorch."""

from __future__ import annotations

import importlib
import re
from typing import Any

from ...workers.wire import Message
from .frameworks import PyTorch

STAND_IN = "a stand-in npu device, backed by the CPU"
# In the script's arguments, `--device=cuda:0` asks for the device that the port no longer has.
CUDA_ARGUMENT = re.compile(r"(^|=)cuda(?=(:\d+)?$)")


class NpuOriginal(PyTorch):
    def load(self) -> None:
        super().load()
        from . import npu_original

        if not self.api.cuda.is_available():
            npu_original.run_cuda_on_cpu()
        self._recorder = npu_original.Recorder(self.project)
        if "script" in self.job:
            self._recorder.__enter__()

    def calls(self) -> list[Message]:
        return self._recorder.calls()


class NpuPort(PyTorch):
    device = "npu"

    def load(self) -> None:
        if "arguments" in self.job:
            self.job["arguments"] = [CUDA_ARGUMENT.sub(r"\1npu", a) for a in self.job["arguments"]]
        self._stand_in: Any = None
        try:
            torch_npu = importlib.import_module("torch_npu")
        except ModuleNotFoundError as error:
            if error.name != "torch_npu":
                raise
            from . import npu_stand_in

            self._stand_in = npu_stand_in.install()
        else:
            if not torch_npu.npu.is_available():
                raise RuntimeError(
                    "torch_npu is installed and finds no NPU. For the stand-in device, name an"
                    " interpreter without torch_npu with --python"
                )
        super().load()

    def describe(self) -> str:
        where = STAND_IN if self._stand_in else self.api.npu.get_device_name()
        return f"{super().describe()} on {where}"

    def findings(self) -> list[Message]:
        if not self._stand_in:
            return []
        from .npu_tensors import NpuMode

        message = (
            f"The port ran on {STAND_IN}. That is a check of device handling, and not a check of"
            " Ascend's numbers; autocast and loss scaling were off. Run verify again on an NPU."
        )
        if not NpuMode.was_used:
            message = (
                "The script put no tensor on the npu device, so not even its device handling was"
                " checked, nor Ascend's numbers. Pass it arguments that select the stand-in"
                " device."
            )
        where = {
            "path": self.job.get("script", "torchferry.json"),
            "line": 1,
            "column": 1,
            "api": "",
        }
        severity = "note" if NpuMode.was_used else "warning"
        return [{**where, "code": "npu-stand-in", "severity": severity, "message": message}]
