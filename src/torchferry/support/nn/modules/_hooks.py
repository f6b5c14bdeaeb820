"""Calling a module, with its hooks."""

import itertools
import warnings
from typing import Any, Callable, Dict, List, Optional, Sequence, Tuple

from ... import _backend as B
from ..._core.arguments import is_tensor

Hook = Callable[..., Any]
# Negative, since the target numbers its own hooks from zero in the same tables.
_keys = itertools.count(-1, -1)
global_pre_hooks: Dict[int, Hook] = {}
global_hooks: Dict[int, Hook] = {}


class RemovableHandle:
    def __init__(self, *tables: Dict[int, Any]) -> None:
        self.id = next(_keys)
        self._tables = tables

    def remove(self) -> None:
        for table in self._tables:
            table.pop(self.id, None)

    def __enter__(self) -> "RemovableHandle":
        return self

    def __exit__(self, *_: Any) -> None:
        self.remove()


def add_hook(table: Any, hook: Hook, prepend: bool = False, *flags: Any) -> RemovableHandle:
    """`flags` are the other tables that the hook's key goes in."""
    handle = RemovableHandle(table, *flags)
    table[handle.id] = hook
    for flag in flags:
        flag[handle.id] = True
    if prepend:
        table.move_to_end(handle.id, last=False)
    return handle


def _watch(values: Sequence[Any], report: Callable[[Tuple[Any, ...]], Any]) -> Tuple[Any, ...]:
    """The same values, with `report` called on their gradients, which it may replace."""
    places = [n for n, value in enumerate(values) if is_tensor(value) and B.requires_grad(value)]
    if not places:
        return tuple(values)

    def backward(*grads: B.Tensor) -> List[Any]:
        by_place = dict(zip(places, grads))
        full = tuple(by_place.get(n) for n in range(len(values)))
        replaced = report(full)
        return [(full if replaced is None else replaced)[n] for n in places]

    watched = B.custom_gradient(lambda *xs: xs, backward, [values[n] for n in places])
    by_place = dict(zip(places, watched))
    return tuple(by_place.get(n, value) for n, value in enumerate(values))


def _forward_with_backward_hooks(module: Any, args: Any, kwargs: Any) -> Any:
    output_grads: List[Any] = []

    def chain(table: Dict[int, Hook], grads: Any, *rest: Any) -> Any:
        for hook in list(table.values()):
            replaced = hook(module, grads, *rest)
            grads = grads if replaced is None else replaced
        return grads

    def at_inputs(grads: Any) -> Any:
        return chain(module._backward_hooks, grads, output_grads.pop())

    def at_outputs(grads: Any) -> Any:
        grads = chain(module._backward_pre_hooks, grads)
        output_grads[:] = [grads]
        if all(a is b for a, b in zip(args, watched)):  # No input will have a gradient.
            at_inputs((None,) * len(args))
        return grads

    watched = _watch(args, at_inputs)
    result = module._run_forward(watched, kwargs)
    if not isinstance(result, tuple):
        return _watch([result], at_outputs)[0]
    outputs = _watch(result, at_outputs)
    return type(result)(*outputs) if hasattr(result, "_fields") else outputs


def call_with_hooks(module: Any, args: Tuple[Any, ...], kwargs: Dict[str, Any]) -> Any:
    def after(key: int, hook: Hook, result: Any) -> Any:
        extra = (kwargs,) if key in module._forward_hooks_with_kwargs else ()
        replaced = hook(module, args, *extra, result)
        return result if replaced is None else replaced

    pending = [*global_hooks.items(), *module._forward_hooks.items()]
    result: Optional[Any] = None
    try:
        for key, hook in [*global_pre_hooks.items(), *module._forward_pre_hooks.items()]:
            if key in module._forward_pre_hooks_with_kwargs:
                args, kwargs = hook(module, args, kwargs) or (args, kwargs)
            else:
                replaced = hook(module, args)
                if replaced is not None:
                    args = replaced if isinstance(replaced, tuple) else (replaced,)
        if (module._backward_hooks or module._backward_pre_hooks) and B.grad_enabled():
            result = _forward_with_backward_hooks(module, args, kwargs)
        else:
            result = module._run_forward(args, kwargs)
        pending = [*global_hooks.items(), *module._forward_hooks.items()]
        while pending:
            key, hook = pending.pop(0)
            result = after(key, hook, result)
    except Exception:
        for key, hook in pending:
            if key in module._forward_hooks_always_called:
                after(key, hook, result)
        raise
    return result


class Hooks:
    """The part of `Module` that registers hooks."""

    _forward_pre_hooks: Any
    _forward_pre_hooks_with_kwargs: Any
    _forward_hooks: Any
    _forward_hooks_with_kwargs: Any
    _forward_hooks_always_called: Any
    _backward_hooks: Any
    _backward_pre_hooks: Any

    def register_forward_pre_hook(
        self, hook: Hook, *, prepend: bool = False, with_kwargs: bool = False
    ) -> RemovableHandle:
        flags = [self._forward_pre_hooks_with_kwargs] * with_kwargs
        return add_hook(self._forward_pre_hooks, hook, prepend, *flags)

    def register_forward_hook(
        self,
        hook: Hook,
        *,
        prepend: bool = False,
        with_kwargs: bool = False,
        always_call: bool = False,
    ) -> RemovableHandle:
        flags = [self._forward_hooks_with_kwargs] * with_kwargs
        flags += [self._forward_hooks_always_called] * always_call
        return add_hook(self._forward_hooks, hook, prepend, *flags)

    def register_full_backward_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        return add_hook(self._backward_hooks, hook, prepend)

    def register_full_backward_pre_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        return add_hook(self._backward_pre_hooks, hook, prepend)

    def register_backward_hook(self, hook: Hook) -> RemovableHandle:
        warnings.warn(
            "register_backward_hook acts as register_full_backward_hook here: `grad_input` has "
            "the gradients of the module's inputs, not those of its last operation",
            stacklevel=2,
        )
        return self.register_full_backward_hook(hook)
