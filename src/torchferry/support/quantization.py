"""The marks that a float model carries for later quantization, which is not ported."""

from typing import Any as _Any

from .nn.modules.module import Module as _Module


class _Mark(_Module):
    def __init__(self, qconfig: _Any = None) -> None:
        super().__init__()
        if qconfig:
            self.qconfig = qconfig

    def forward(self, x: _Any) -> _Any:
        return x


class QuantStub(_Mark):
    pass


class DeQuantStub(_Mark):
    pass
