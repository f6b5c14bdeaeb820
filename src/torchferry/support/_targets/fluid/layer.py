"""What makes a converted module a `fluid.dygraph.Layer`."""

from collections import OrderedDict
from typing import Any, Dict, Tuple

from paddle import fluid
from paddle.fluid import core

from .tape import set_requires_grad
from .tensors import Tensor, _adopt

ModuleClass = fluid.dygraph.Layer


class ParameterClass(Tensor, fluid.framework.ParamBase):
    """Has what Paddle's own optimizers read."""

    optimize_attr = {"learning_rate": 1.0}
    regularizer = do_model_average = None
    is_distributed = False

    @property
    def trainable(self) -> bool:
        return self._vertex is not None


ParameterBase = ParameterClass


def make_parameter(data: Tensor, requires_grad: bool, cls: Any) -> Any:
    parameter = core.VarBase.__new__(cls)
    Tensor.__init__(parameter, data._data, data._shape, data._dtype)
    set_requires_grad(parameter, requires_grad)
    return parameter


def _adopted(value: Any) -> Any:
    return _adopt(value) if type(value) is core.VarBase else value


def _stored_as(name: str) -> property:
    return property(lambda self: self.__dict__[name], lambda self, v: vars(self).update({name: v}))


class ModuleBase(fluid.dygraph.Layer):
    _sub_layers = _stored_as("_modules")
    _forward_post_hooks = _stored_as("_forward_hooks")

    def __init__(self) -> None:
        super().__init__()
        self.__dict__.update(_buffers=OrderedDict(), _non_persistent_buffers_set=set())

    def _traced(self, tensor: Any) -> Any:
        return tensor

    def _run_forward(self, args: Tuple[Any, ...], kwargs: Dict[str, Any]) -> Any:
        return self.forward(*map(_adopted, args), **{k: _adopted(v) for k, v in kwargs.items()})
