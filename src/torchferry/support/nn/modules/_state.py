"""Saving and loading a module's tensors, under PyTorch's keys."""

from collections import OrderedDict
from typing import Any, Callable, Dict, Iterator, List, Mapping, NamedTuple, Tuple

from ... import _backend as B
from ..._core.arguments import is_tensor
from ..._core.grad_mode import no_grad
from ..._core.stand_ins import Sparse
from ..._ops.conversion import detach
from ..._tensor.writes import copy_
from ..parameter import Parameter
from ._hooks import RemovableHandle, add_hook

_EXTRA_STATE = "_extra_state"


class _IncompatibleKeys(NamedTuple):
    missing_keys: List[str]
    unexpected_keys: List[str]

    def __repr__(self) -> str:
        if not self.missing_keys and not self.unexpected_keys:
            return "<All keys matched successfully>"
        return (
            f"_IncompatibleKeys(missing_keys={self.missing_keys}, "
            f"unexpected_keys={self.unexpected_keys})"
        )


def _stored_tensors(module: Any) -> Iterator[Tuple[str, B.Tensor]]:
    for name, tensor in [*module._parameters.items(), *module._buffers.items()]:
        if tensor is not None and name not in module._non_persistent_buffers_set:
            yield name, tensor


def _shape(x: Any) -> Tuple[int, ...]:
    return tuple(x.shape) if isinstance(x, Sparse) else B.shape(x)


def _overrides(module: Any, method: str) -> bool:
    return getattr(type(module), method, None) is not getattr(State, method)


def _load_tree(module: Any, state: Any, prefix: str, metadata: Any, assign: bool, log: Any) -> None:
    own = {**metadata.get(prefix[:-1], {}), "assign_to_params_buffers": assign}
    # A child may be one of the target's own layers.
    load = getattr(type(module), "_load_from_state_dict", State._load_from_state_dict)
    load(module, state, prefix, own, True, *log)
    for name, child in module._modules.items():
        if child is not None:
            inner = f"{prefix}{name}."
            part = {key: value for key, value in state.items() if key.startswith(inner)}
            _load_tree(child, part, inner, metadata, assign, log)
    for hook in getattr(module, "_load_state_dict_post_hooks", {}).values():
        hook(module, _IncompatibleKeys(log[0], log[1]))


class State:
    """The part of `Module` that makes and reads state dicts."""

    _version = 1
    _parameters: Any
    _modules: Any
    _state_dict_pre_hooks: Any
    _state_dict_post_hooks: Any
    _load_state_dict_pre_hooks: Any
    _load_state_dict_post_hooks: Any

    def get_extra_state(self) -> Any:
        raise RuntimeError("this module has no extra state")

    def set_extra_state(self, state: Any) -> None:
        raise RuntimeError("this module has no extra state")

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        for name, tensor in _stored_tensors(self):
            destination[prefix + name] = tensor if keep_vars else detach(tensor)
        if _overrides(self, "get_extra_state"):
            destination[prefix + _EXTRA_STATE] = self.get_extra_state()

    def state_dict(
        self, destination: Any = None, prefix: str = "", keep_vars: bool = False, **native: Any
    ) -> Any:
        if native:  # One of the target's own tools is asking.
            return B.ModuleClass.state_dict(self, destination, **native)
        if destination is None:
            destination = OrderedDict()
            destination._metadata = OrderedDict()
        metadata = {"version": self._version}
        if hasattr(destination, "_metadata"):
            destination._metadata[prefix[:-1]] = metadata
        for hook in self._state_dict_pre_hooks.values():
            hook(self, prefix, keep_vars)
        self._save_to_state_dict(destination, prefix, keep_vars)
        for name, child in self._modules.items():
            if child is not None:
                child.state_dict(
                    destination=destination, prefix=f"{prefix}{name}.", keep_vars=keep_vars
                )
        for hook in self._state_dict_post_hooks.values():
            replaced = hook(self, destination, prefix, metadata)
            destination = destination if replaced is None else replaced
        return destination

    def _load_from_state_dict(
        self,
        state_dict: Dict[str, Any],
        prefix: str,
        local_metadata: Dict[str, Any],
        strict: bool,
        missing_keys: List[str],
        unexpected_keys: List[str],
        error_msgs: List[str],
    ) -> None:
        log = (missing_keys, unexpected_keys, error_msgs)
        for hook, with_module in getattr(self, "_load_state_dict_pre_hooks", {}).values():
            hook(*[self] * with_module, state_dict, prefix, local_metadata, strict, *log)
        tensors = dict(_stored_tensors(self))
        for name, tensor in tensors.items():
            key = prefix + name
            if key not in state_dict:
                missing_keys.extend([key] * strict)
                continue
            value = state_dict[key]
            if not is_tensor(value) and not isinstance(value, Sparse):
                error_msgs.append(f'"{key}" should be a tensor, but is a {type(value).__name__}')
                continue
            if not _shape(tensor) and _shape(value) == (1,):  # As old releases stored scalars.
                value = B.reshape(value, ())
            if _shape(value) != _shape(tensor):
                error_msgs.append(
                    f"size mismatch for {key}: copying a param with shape {list(_shape(value))} "
                    f"from checkpoint, the shape in current model is {list(_shape(tensor))}."
                )
            elif local_metadata.get("assign_to_params_buffers"):
                is_parameter = name in self._parameters
                setattr(
                    self, name, Parameter(value, B.requires_grad(tensor)) if is_parameter else value
                )
            else:
                with no_grad():
                    copy_(tensor, value)
        known = set(tensors)
        if isinstance(self, State) and _overrides(self, "set_extra_state"):
            known.add(_EXTRA_STATE)
            if prefix + _EXTRA_STATE in state_dict:
                self.set_extra_state(state_dict[prefix + _EXTRA_STATE])
            elif strict:
                missing_keys.append(prefix + _EXTRA_STATE)
        for key in state_dict if strict else ():
            head, dot, _ = key[len(prefix) :].partition(".")
            if key.startswith(prefix) and head not in (self._modules if dot else known):
                unexpected_keys.append(key)

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> _IncompatibleKeys:
        if not isinstance(state_dict, Mapping):
            raise TypeError(f"Expected state_dict to be dict-like, got {type(state_dict)}.")
        missing: List[str] = []
        unexpected: List[str] = []
        errors: List[str] = []
        metadata = getattr(state_dict, "_metadata", None) or {}
        _load_tree(
            self, OrderedDict(state_dict), "", metadata, assign, (missing, unexpected, errors)
        )
        for label, keys in (("Unexpected", unexpected), ("Missing", missing)):
            if strict and keys:
                listed = ", ".join(f'"{key}"' for key in keys)
                errors.insert(0, f"{label} key(s) in state_dict: {listed}. ")
        if errors:
            heading = f"Error(s) in loading state_dict for {type(self).__name__}:"
            raise RuntimeError("\n\t".join([heading, *errors]))
        return _IncompatibleKeys(missing, unexpected)

    def register_state_dict_pre_hook(self, hook: Callable[..., Any]) -> RemovableHandle:
        return add_hook(self._state_dict_pre_hooks, hook)

    def register_state_dict_post_hook(self, hook: Callable[..., Any]) -> RemovableHandle:
        return add_hook(self._state_dict_post_hooks, hook)

    _register_state_dict_hook = register_state_dict_post_hook

    def _register_load_state_dict_pre_hook(
        self, hook: Callable[..., Any], with_module: bool = False
    ) -> RemovableHandle:
        return add_hook(self._load_state_dict_pre_hooks, (hook, with_module))  # type: ignore[arg-type]

    def register_load_state_dict_pre_hook(self, hook: Callable[..., Any]) -> RemovableHandle:
        return self._register_load_state_dict_pre_hook(hook, with_module=True)

    def register_load_state_dict_post_hook(self, hook: Callable[..., Any]) -> RemovableHandle:
        return add_hook(self._load_state_dict_post_hooks, hook)
