"""Gradients.

Paddle 1.8's tape overwrites gradients where PyTorch adds to them, stops for every layer once one
is in eval mode, and lacks most second derivatives. This one is built from the primitives instead.
A graph lives as long as its outputs, so it is always retained.
"""

import heapq
import itertools
import weakref
from typing import Any, Callable, Dict, List, Optional, Sequence

from ..._core.graph_walk import reachable
from .tensors import Tensor, _copied, _is_floating, detach, full

_order = itertools.count()
_recording = [True]


class _Node:
    def __init__(self, backward: Callable[..., Any], inputs: Any, outputs: Any) -> None:
        self.backward = backward
        self.inputs = [x._vertex for x in inputs]
        self.output_types = [(x._shape, x._dtype) for x in outputs]
        self.order = next(_order)


class _Vertex:
    """One output of a node, or a leaf. `holder` refers to the leaf that keeps its gradient."""

    def __init__(self, node: Optional[_Node], slot: int = 0) -> None:
        self.node, self.slot = node, slot
        self.holder: Optional[Callable[[], Optional[Tensor]]] = None
        self.hooks: Dict[int, Callable[[Tensor], Any]] = {}


class _HookHandle:
    def __init__(self, hooks: Dict[int, Any], key: int) -> None:
        self._hooks, self._key = hooks, key

    def remove(self) -> None:
        self._hooks.pop(self._key, None)


def grad_enabled() -> bool:
    return _recording[0]


def set_grad_enabled(enabled: bool) -> None:
    _recording[0] = enabled


def requires_grad(x: Tensor) -> bool:
    return x._vertex is not None


def _attach(x: Tensor, vertex: Optional[_Vertex]) -> Tensor:
    x._vertex, x.stop_gradient = vertex, vertex is None
    return x


def set_requires_grad(x: Tensor, flag: bool) -> None:
    if flag != requires_grad(x):
        _attach(x, _Vertex(None) if flag else None)
        if flag:
            x._vertex.holder = weakref.ref(x)


def is_leaf(x: Tensor) -> bool:
    return x._vertex is None or x._vertex.node is None


def get_grad(x: Tensor) -> Optional[Tensor]:
    return x._grad


def set_grad(x: Tensor, grad: Optional[Tensor]) -> None:
    x._grad = grad


def register_hook(x: Tensor, hook: Callable[[Tensor], Any]) -> _HookHandle:
    key = next(_order)
    x._vertex.hooks[key] = hook
    return _HookHandle(x._vertex.hooks, key)


def _saved(x: Tensor) -> Tensor:
    """`x` as it is now, whatever is later written to the object."""
    return _attach(detach(x), x._vertex)


def _record(output: Tensor, *rules: Any) -> Tensor:
    """`rules` alternate an input and the function from the output's gradient to that input's."""
    if _recording[0] and _is_floating(output._dtype):
        pairs = [pair for pair in zip(rules[::2], rules[1::2]) if pair[0]._vertex is not None]
        if pairs:
            inputs, functions = zip(*pairs)
            node = _Node(lambda grad: [rule(grad) for rule in functions], inputs, [output])
            _attach(output, _Vertex(node))
    return output


def custom_gradient(forward: Any, backward: Any, inputs: Sequence[Tensor]) -> List[Tensor]:
    recording, _recording[0] = _recording[0], False
    try:
        outputs = [detach(output) for output in forward(*inputs)]
    finally:
        _recording[0] = recording
    if recording and any(map(requires_grad, inputs)):
        node = _Node(backward, inputs, outputs)
        for slot, output in enumerate(outputs):
            if _is_floating(output._dtype):
                _attach(output, _Vertex(node, slot))
    return outputs


class _Pass:
    """One backward pass. Nodes run newest first, so each has all of its gradient by its turn."""

    def __init__(self, reached: Callable[[_Vertex, Tensor], None]) -> None:
        self.reached = reached
        self.waiting: Dict[Optional[_Node], Dict[_Vertex, Tensor]] = {None: {}}
        self.queue: List[Any] = []

    def send(self, vertex: Optional[_Vertex], grad: Optional[Tensor]) -> None:
        from .arithmetic import add

        if vertex is None or grad is None:
            return
        if vertex.node is not None and vertex.node not in self.waiting:
            heapq.heappush(self.queue, (-vertex.node.order, vertex.node))
        grads = self.waiting.setdefault(vertex.node, {})
        grads[vertex] = add(grads[vertex], grad) if vertex in grads else grad

    def finish(self, vertex: _Vertex, grad: Tensor) -> Tensor:
        for hook in list(vertex.hooks.values()):
            replaced = hook(grad)
            grad = grad if replaced is None else replaced
        self.reached(vertex, grad)
        return grad

    def run(self, outputs: Sequence[Tensor], seeds: Sequence[Tensor], recording: bool) -> None:
        before, _recording[0] = _recording[0], recording
        try:
            for output, seed in zip(outputs, seeds):
                self.send(output._vertex, seed)
            while self.queue:
                self.step(heapq.heappop(self.queue)[1])
            for leaf, grad in self.waiting[None].items():
                self.finish(leaf, grad)
        finally:
            _recording[0] = before

    def step(self, node: _Node) -> None:
        given = {v.slot: self.finish(v, grad) for v, grad in self.waiting.pop(node).items()}
        grads = [
            given[slot] if slot in given else full(shape, 0, dtype)
            for slot, (shape, dtype) in enumerate(node.output_types)
        ]
        for vertex, grad in zip(node.inputs, node.backward(*grads)):
            self.send(vertex, grad)


def _holder_of(vertex: _Vertex) -> Optional[Tensor]:
    return vertex.holder() if vertex.holder else None


def backward(
    outputs: Sequence[Tensor],
    grads: Sequence[Tensor],
    retain_graph: bool,
    accumulate: Callable[[Tensor, Tensor], None],
) -> None:
    def reached(vertex: _Vertex, grad: Tensor) -> None:
        x = _holder_of(vertex)
        if x is not None and requires_grad(x):
            accumulate(x, detach(grad))

    _Pass(reached).run(outputs, grads, False)


def leaves_behind(outputs: Sequence[Tensor]) -> List[Optional[Tensor]]:
    vertices = reachable((x._vertex for x in outputs), lambda v: v.node.inputs if v.node else ())
    return [_holder_of(vertex) for vertex in vertices.values() if vertex.node is None]


def gradients(
    outputs: Sequence[Tensor],
    inputs: Sequence[Tensor],
    grads: Sequence[Tensor],
    retain_graph: bool,
    create_graph: bool,
) -> List[Optional[Tensor]]:
    found: Dict[_Vertex, Optional[Tensor]] = {x._vertex: None for x in inputs}

    def collect(vertex: _Vertex, grad: Tensor) -> None:
        if vertex in found:
            found[vertex] = grad if create_graph else _copied(grad)

    _Pass(collect).run(outputs, grads, create_graph)
    return [found[x._vertex] for x in inputs]
