"""What makes a converted module a `mindspore.nn.Cell`."""

from typing import Any, Dict, Tuple

import mindspore as ms

from . import launching, private
from .tensors import compact, detach

ParameterClass = ms.Parameter
ModuleClass = ms.nn.Cell
_INSTANCE_CLASSES: Dict[type, type] = {}


def make_parameter(data: Any, requires_grad: bool, cls: Any) -> Any:
    if not issubclass(cls, ms.Tensor):
        # `ms.Parameter` is no `Tensor`; each of its instances has a class that is both.
        if cls not in _INSTANCE_CLASSES:
            names = {"__module__": cls.__module__}
            _INSTANCE_CLASSES[cls] = type(cls.__name__, (cls, ms.Tensor), names)
        cls = _INSTANCE_CLASSES[cls]
    return private.blank_parameter(cls, compact(detach(data)), requires_grad)


class ModuleBase(ms.nn.Cell):
    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        cell = super().__new__(cls)
        private.start_cell(cell)
        return cell

    def __init__(self) -> None:
        ms.nn.Cell.__init__(self, auto_prefix=False)
        state = self.__dict__
        state.update(_parameters=state["_params"], _modules=state["_cells"], training=True)

    def _traced(self, tensor: Any) -> Any:
        return tensor if launching.tracer is None else launching.tracer.state(tensor)

    def _run_forward(self, args: Tuple[Any, ...], kwargs: Dict[str, Any]) -> Any:
        private.keep_recording()
        return self.forward(*args, **kwargs)
