"""Backward passes over the tape."""

import heapq
from typing import Any, Callable, Dict, List, Optional, Sequence

from ..._base.graph_walk import reachable
from .arithmetic import add
from .tape import _Node, _recording, _Vertex, requires_grad
from .tensors import Tensor, _copied, detach, full


class _Pass:
    """One backward pass. Nodes run newest first, so each has all of its gradient by its turn."""

    def __init__(self, reached: Callable[[_Vertex, Tensor], None]) -> None:
        self.reached = reached
        self.waiting: Dict[Optional[_Node], Dict[_Vertex, Tensor]] = {None: {}}
        self.queue: List[Any] = []

    def send(self, vertex: Optional[_Vertex], grad: Optional[Tensor]) -> None:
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
