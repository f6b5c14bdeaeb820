"""The arithmetic of a model that is ready for quantization, while it is still in float."""

from typing import Any as _Any

from .._ops.joining import cat as _cat
from .functional import relu as _relu
from .modules.linear import Identity as _Identity
from .modules.module import Module as _Module


class FloatFunctional(_Module):
    def __init__(self) -> None:
        super().__init__()
        self.activation_post_process = _Identity()

    def add_scalar(self, x: _Any, y: float) -> _Any:
        return x + y

    def mul_scalar(self, x: _Any, y: float) -> _Any:
        return x * y

    def add(self, x: _Any, y: _Any) -> _Any:
        return self.activation_post_process(x + y)

    def mul(self, x: _Any, y: _Any) -> _Any:
        return self.activation_post_process(x * y)

    def matmul(self, x: _Any, y: _Any) -> _Any:
        return self.activation_post_process(x @ y)

    def add_relu(self, x: _Any, y: _Any) -> _Any:
        return self.activation_post_process(_relu(x + y))

    def cat(self, x: _Any, dim: int = 0) -> _Any:
        return self.activation_post_process(_cat(x, dim))
