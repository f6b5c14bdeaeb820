"""Gradients.

Paddle 1.8's tape overwrites gradients where PyTorch adds to them, stops for every layer once one
is in eval mode, and lacks most second derivatives. This one is built from the primitives instead.
A graph lives as long as its outputs, so it is always retained.
"""

import itertools
import weakref
from typing import Any, Callable, Dict, List, Optional, Sequence

from .tensors import Tensor, _is_floating, detach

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
