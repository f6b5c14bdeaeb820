"""What makes a converted module a `mindspore.nn.Cell`."""

import collections
from typing import Any, Dict, Iterator, Tuple

import mindspore as ms

from ..._base.callers import is_called_from
from . import graphs, launching, private
from .tensors import compact, detach
from .tracing import as_parameter

ParameterClass = ms.Parameter
ModuleClass = ms.nn.Cell
_CHECKPOINTS = "mindspore.train.serialization"


class ParameterBase(ms.Parameter, ms.Tensor):
    """`ms.Parameter` is no `Tensor`; each of its instances has a class that is both."""


def make_parameter(data: Any, requires_grad: bool, cls: Any) -> Any:
    return private.blank_parameter(cls, compact(detach(data)), requires_grad)


class _Yielding:
    """A property of `Cell`, which gives way to a module's own attribute of that name."""

    def __init__(self, native: property) -> None:
        self._native = native

    def __get__(self, cell: Any, owner: Any = None) -> Any:
        return self if cell is None else self._native.__get__(cell)


class _PresentParameters(collections.OrderedDict):
    """PyTorch keeps None for an absent bias, which MindSpore's tools take for a parameter."""

    def __init__(self, table: Dict[str, Any]) -> None:
        self._table: Dict[str, Any] = {}
        super().__init__((name, value) for name, value in table.items() if value is not None)
        self._table = table

    def __setitem__(self, name: str, value: Any) -> None:
        super().__setitem__(name, value)
        self._table[name] = value


class ModuleBase(ms.nn.Cell):
    _graph_key = graphs.Key()
    _params = property(
        lambda self: _PresentParameters(vars(self)["_params"]),
        lambda self, table: vars(self).update(_params=table),
    )

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        cell = super().__new__(cls)
        private.start_cell(cell)
        return cell

    def __init__(self) -> None:
        state = self.__dict__
        # `Cell` looks for this, which would reach a wrapper's `__getattr__` before it is ready.
        state["bprop"] = None
        ms.nn.Cell.__init__(self, auto_prefix=False)
        del state["bprop"]
        state["has_bprop"] = False
        state.update(_parameters=state["_params"], _modules=state["_cells"], training=True)

    def construct(self, *args: Any) -> Any:
        """What MindSpore's compiler reads."""
        if graphs.is_compiling():
            return graphs.traced(self._graph_key, graphs.signature_of(args))(*args)
        return self(*args)

    def set_train(self, mode: bool = True) -> Any:
        return self.add_flags_recursive(training=mode)

    def add_flags_recursive(self, **flags: Any) -> Any:
        """`set_train` of an enclosing cell ends here too. A module may override `train`."""
        if "training" in flags:
            mode = bool(flags.pop("training"))
            for _, cell in self.cells_and_names():
                cell.__dict__["_phase"] = "train" if mode else "predict"  # Graphs are kept by it.
            self.train(mode)
        if flags:
            self.add_flags(**flags)
            for child in self.name_cells().values():
                child.add_flags_recursive(**flags)
        return self

    def parameters_and_names(self, name_prefix: str = "", expand: bool = True) -> Iterator[Any]:
        """MindSpore's checkpoints go by the name that each parameter holds, and omit buffers.

        So for them, a parameter is named by its path, and a buffer passes for a parameter.
        """
        for_checkpoint = is_called_from((_CHECKPOINTS,))
        found = list(super().parameters_and_names(name_prefix, expand))
        if for_checkpoint:
            kept = self.state_dict().keys()
            found += [(name, buffer) for name, buffer in self._buffer_parameters() if name in kept]
            for name, parameter in found:
                parameter.name = name
        return iter(found)

    def _buffer_parameters(self, recurse: bool = True) -> Any:
        """A sparse buffer is no tensor of MindSpore's, and a graph takes it for a constant."""
        buffers = self.named_buffers(recurse=recurse)
        return [(name, as_parameter(x)) for name, x in buffers if isinstance(x, ms.Tensor)]

    def parameters_dict(self, recurse: bool = True) -> Any:
        """An export finds what the graph reads here, each under a name of its own."""
        buffers = self._buffer_parameters(recurse)
        found = collections.OrderedDict([*self.parameters_and_names(expand=recurse), *buffers])
        for name, parameter in found.items():
            parameter.name = name
        return found

    def _traced(self, tensor: Any) -> Any:
        return tensor if launching.tracer is None else launching.tracer.state(tensor)

    def _run_forward(self, args: Tuple[Any, ...], kwargs: Dict[str, Any]) -> Any:
        private.keep_recording()
        return self.forward(*args, **kwargs)


for _name, _value in vars(ms.nn.Cell).items():
    if isinstance(_value, property) and not _name.startswith("_"):
        setattr(ModuleBase, _name, _Yielding(_value))
