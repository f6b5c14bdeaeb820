"""What makes a converted module a `paddle.nn.Layer`."""

from typing import Any, Dict, Tuple

import paddle
from paddle.base.dygraph.base import _convert_into_variable, in_to_static_mode

from .tensors import detach

ParameterClass = paddle.base.framework.EagerParamBase
ModuleClass = paddle.nn.Layer


def make_parameter(data: Any, requires_grad: bool, cls: Any) -> Any:
    parameter = ParameterClass.__new__(cls)
    ParameterClass.__init__(parameter, detach(data), requires_grad)
    return parameter


class ModuleBase(paddle.nn.Layer):
    def _traced(self, tensor: Any) -> Any:
        return _convert_into_variable(tensor) if in_to_static_mode() else tensor

    def _run_forward(self, args: Tuple[Any, ...], kwargs: Dict[str, Any]) -> Any:
        if in_to_static_mode():
            # Paddle does not translate support code, so it would miss the modules called from it.
            return paddle.jit.dy2static.Call(self.forward)(*args, **kwargs)
        return self.forward(*args, **kwargs)
