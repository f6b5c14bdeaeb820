"""Writes down the kernels that a module runs, as source that MindSpore's compiler can read.

Every kernel runs twice, with two choices of the dynamic sizes. An axis of a result that differs
between the two is dynamic.
"""

import weakref
from typing import Any, Dict, Iterator, List, NamedTuple, Sequence, Tuple

import mindspore as ms

from ..._base.errors import refuse
from . import private
from .private import static_shape, untracked
from .sizes import DynamicSize, size_of
from .tensors import DIFFERENTIABLE, dtype, full, requires_grad, store

_buffers: Dict[int, Any] = {}


class _Variable(NamedTuple):
    tracer: Any
    name: str
    runs: Tuple[Any, ...]


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, (tuple, list)):
        for item in value:
            yield from _leaves(item)
    else:
        yield value


class Tracer:
    def __init__(self) -> None:
        self.lines: List[str] = []
        self.constants: Dict[str, Any] = {}
        self._names: Dict[int, str] = {}
        self._state: Dict[int, Tuple[str, Any]] = {}

    def _constant(self, value: Any) -> str:
        if id(value) not in self._names:
            self._names[id(value)] = name = f"constant_{len(self.constants)}"
            self.constants[name] = value
        return self._names[id(value)]

    def _variable(self, x: Any) -> Any:
        found = getattr(x, "_variable", None)
        return found if found is not None and found.tracer is self else None

    def follows(self, x: Any) -> bool:
        return self._variable(x) is not None or isinstance(x, ms.Parameter)

    def is_size(self, value: Any) -> bool:
        return isinstance(value, DynamicSize)

    def stand_in(self, name: str, runs: Sequence[Any], tracked: bool) -> Any:
        x = untracked(runs[0])
        x._variable = _Variable(self, name, tuple(runs))
        private.set_tracked(x, tracked and id(dtype(x)) in DIFFERENTIABLE)
        return x

    def shape(self, x: Any) -> Tuple[Any, ...]:
        variable = self._variable(x)
        if variable is None:
            return static_shape(x)
        sizes = enumerate(zip(*map(static_shape, variable.runs)))
        return tuple(size_of(f"{variable.name}.shape[{axis}]", values) for axis, values in sizes)

    def source(self, value: Any) -> str:
        if self._variable(value) is not None:
            return value._variable.name
        if isinstance(value, (tuple, list)):
            items = "".join(f"{self.source(item)}, " for item in value)
            return f"[{items}]" if isinstance(value, list) else f"({items})"
        if isinstance(value, dict):
            items = ", ".join(f"{self.source(k)}: {self.source(v)}" for k, v in value.items())
            return f"{{{items}}}"
        if value is None or type(value) in (bool, int, str, DynamicSize):
            return repr(value)
        return self._constant(value)

    def _in_run(self, run: int, value: Any) -> Any:
        if isinstance(value, (tuple, list)):
            return tuple(self._in_run(run, item) for item in value)
        if self._variable(value) is not None:
            return value._variable.runs[run]
        if isinstance(value, DynamicSize):
            return value.values[run]
        return untracked(value) if isinstance(value, ms.Tensor) else value

    def record(self, primitive: Any, args: Sequence[Any], always: bool = False) -> Any:
        leaves = list(_leaves(args))
        if not always and not any(self.follows(leaf) or self.is_size(leaf) for leaf in leaves):
            return primitive(*args)
        if isinstance(primitive, ms.ops.NonZero):
            refuse("ms.jit", "this result's shape depends on data. Run it outside the graph.")
        first, second = (primitive(*self._in_run(run, args)) for run in (0, 1))
        name, call = (
            f"value_{len(self.lines)}",
            self._constant(primitive) + self.source(tuple(args)),
        )
        if not private.grad_enabled():
            call = f"{self._constant(ms.ops.stop_gradient)}({call})"
        self.lines.append(f"{name} = {call}")
        tracked = private.grad_enabled() and primitive is not ms.ops.stop_gradient
        tracked = tracked and any(isinstance(x, ms.Tensor) and requires_grad(x) for x in leaves)
        if isinstance(first, ms.Tensor):
            return self.stand_in(name, (first, second), tracked)
        pairs = enumerate(zip(first, second))
        return tuple(self.stand_in(f"{name}[{n}]", runs, tracked) for n, runs in pairs)

    def full(self, shape: Sequence[Any], value: Any, kind: Any) -> Any:
        if self.is_size(value):
            scalar = self.record(ms.ops.scalar_to_tensor, (value, kind))
        else:
            scalar = full((), value, kind)
        return self.record(ms.ops.broadcast_to, (scalar, tuple(shape)), True) if shape else scalar

    def arange(self, count: Any) -> Any:
        return self.record(ms.ops.range, (0, count, 1))

    def state(self, tensor: Any) -> Any:
        """A parameter or buffer. The graph reads it at each call, and `finish` writes it back."""
        if id(tensor) not in self._state:
            held = tensor if isinstance(tensor, ms.Parameter) else as_parameter(tensor)
            name = self._constant(held)
            runs = [untracked(tensor)] * 2
            self._state[id(tensor)] = name, self.stand_in(name, runs, requires_grad(tensor))
        return self._state[id(tensor)][1]

    def rebind(self, x: Any, value: Any) -> None:
        if self._variable(x) is None:
            refuse(
                "ms.jit", "only a module's attribute can be written in a graph. Write through that."
            )
        if self._variable(value) is None:
            value = self.record(ms.ops.deepcopy, (value,), True)
        if x._variable.name.startswith("input_"):
            refuse("ms.jit", "a graph cannot write into its input. Clone the input first.")
        private.set_data(x, value)
        private.set_tracked(x, requires_grad(value))
        x._variable = value._variable

    def finish(self, result: Any) -> None:
        self.lines.append(f"result = {self.source(result)}")
        for name, x in self._state.values():
            if x._variable.name != name:
                self.lines.append(f"{self._constant(ms.ops.assign)}({name}, {x._variable.name})")
        self.lines.append("return result")


class _Buffer(ms.Parameter, ms.Tensor):
    def set_data(self, data: Any, slice_shape: bool = False) -> Any:
        """Loading must reach the buffer, so the memory stays."""
        store(self, data)
        return self


def as_parameter(buffer: Any) -> Any:
    """With the buffer's memory. A graph takes any other tensor for a constant."""
    if id(buffer) not in _buffers:
        _buffers[id(buffer)] = private.blank_parameter(_Buffer, buffer, False)
        weakref.finalize(buffer, _buffers.pop, id(buffer))
    return _buffers[id(buffer)]
