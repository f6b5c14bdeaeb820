"""`nn.Module`, as a subclass of the target's own layer class."""

import textwrap
from collections import OrderedDict
from typing import Any, Callable, Optional

from ... import _backend as B
from ..._base.errors import refuse
from ..._core import dtypes, meta, views
from ..._core.arguments import is_tensor
from ..._core.grad_mode import no_grad
from ..._core.stand_ins import Sparse
from ..._ops.creation import empty_like
from ..._tensor import conversions
from ..._tensor.gradients import requires_grad_
from ..._tensor.writes import zero_
from ..parameter import Parameter
from . import _hooks
from ._hooks import Hooks, RemovableHandle
from ._state import State, _IncompatibleKeys  # noqa: F401
from ._tree import Tree

_EXTRA_STATE_KEY_SUFFIX = "_extra_state"
_TABLES = ("_parameters", "_buffers", "_modules")
_HOOK_TABLES = (
    *("_forward_pre_hooks", "_forward_pre_hooks_with_kwargs", "_backward_hooks"),
    *("_forward_hooks", "_forward_hooks_with_kwargs", "_forward_hooks_always_called"),
    *("_backward_pre_hooks", "_state_dict_pre_hooks", "_state_dict_post_hooks"),
    *("_load_state_dict_pre_hooks", "_load_state_dict_post_hooks"),
)


def register_module_forward_pre_hook(hook: Callable[..., Any]) -> RemovableHandle:
    return _hooks.add_hook(_hooks.global_pre_hooks, hook)


def register_module_forward_hook(hook: Callable[..., Any]) -> RemovableHandle:
    return _hooks.add_hook(_hooks.global_hooks, hook)


class Module(Hooks, State, Tree, B.ModuleBase):
    training: bool
    _buffers: Any
    _non_persistent_buffers_set: Any

    def __init__(self) -> None:
        B.ModuleBase.__init__(self)
        for table in _HOOK_TABLES:
            self.__dict__.setdefault(table, OrderedDict())

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(
            f'Module [{type(self).__name__}] is missing the required "forward" function'
        )

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if (
            self._forward_hooks
            or self._forward_pre_hooks
            or self._backward_hooks
            or self._backward_pre_hooks
            or _hooks.global_hooks
            or _hooks.global_pre_hooks
        ):
            return _hooks.call_with_hooks(self, args, kwargs)
        return self._run_forward(args, kwargs)

    def __getattr__(self, name: str) -> Any:
        state = self.__dict__
        if name in state.get("_modules", ()):
            return state["_modules"][name]
        for table in ("_parameters", "_buffers"):
            if name in state.get(table, ()):
                tensor = state[table][name]
                return (
                    tensor if tensor is None or isinstance(tensor, Sparse) else self._traced(tensor)
                )
        raise AttributeError(f"'{type(self).__name__}' object has no attribute '{name}'")

    def _register(self, table: str, name: str, value: Any) -> None:
        if table not in self.__dict__:
            raise AttributeError(f"cannot assign '{name}' before Module.__init__() call")
        for other in _TABLES:
            if other != table:
                self.__dict__.get(other, {}).pop(name, None)
        self.__dict__.pop(name, None)
        self.__dict__[table][name] = value
        if name in _TARGETS_OWN_NAMES:
            # The target's method would be found before `__getattr__` is asked.
            self.__dict__[name] = value

    def _check_new_name(self, table: str, name: str) -> None:
        if not isinstance(name, str):
            raise TypeError(f"a name should be a string, but got {type(name).__name__}")
        if not name or "." in name:
            raise KeyError(f'a name cannot be empty or contain ".", got: {name!r}')
        taken = name not in _TARGETS_OWN_NAMES and hasattr(self, name)
        if taken and name not in self.__dict__.get(table, ()):
            raise KeyError(f"attribute '{name}' already exists")

    def register_parameter(self, name: str, param: Optional[B.Tensor]) -> None:
        self._check_new_name("_parameters", name)
        if param is not None and not isinstance(param, B.ParameterClass):
            raise TypeError(
                f"cannot assign '{type(param).__name__}' as parameter '{name}' "
                "(nn.Parameter or None expected)"
            )
        self._register("_parameters", name, param)

    _plain_register_parameter = register_parameter

    def register_buffer(
        self, name: str, tensor: Optional[B.Tensor], persistent: bool = True
    ) -> None:
        self._check_new_name("_buffers", name)
        if tensor is not None and not is_tensor(tensor) and not isinstance(tensor, Sparse):
            raise TypeError(
                f"cannot assign '{type(tensor).__name__}' as buffer '{name}' "
                "(Tensor or None expected)"
            )
        self._register("_buffers", name, tensor)
        hidden = self._non_persistent_buffers_set
        (hidden.discard if persistent else hidden.add)(name)

    def add_module(self, name: str, module: Any) -> None:
        self._check_new_name("_modules", name)
        if module is not None and not isinstance(module, B.ModuleClass):
            raise TypeError(f"{type(module).__name__} is not a Module subclass")
        self._register("_modules", name, module)

    register_module = add_module

    def __setattr__(self, name: str, value: Any) -> None:
        state = self.__dict__
        if isinstance(value, B.ParameterClass):
            self._register("_parameters", name, value)
            self._non_persistent_buffers_set.discard(name)
            if type(self).register_parameter is not Module._plain_register_parameter:
                self.register_parameter(name, value)  # An override sees assignments too.
        elif name in state.get("_parameters", ()):
            self.register_parameter(name, value)
        elif isinstance(value, B.ModuleClass):
            self._register("_modules", name, value)
        elif name in state.get("_modules", ()):
            self.add_module(name, value)
        elif name in state.get("_buffers", ()):
            if is_tensor(value) and B.is_traced(value):
                views.write(getattr(self, name), value)  # A stand-in must not outlive the trace.
            else:
                self.register_buffer(name, value, name not in self._non_persistent_buffers_set)
        elif is_tensor(value) and hasattr(value, "_buffer_persists"):
            self.register_buffer(name, value, value._buffer_persists)
        else:
            object.__setattr__(self, name, value)

    def __delattr__(self, name: str) -> None:
        for table in _TABLES:
            if name in self.__dict__[table]:
                del self.__dict__[table][name]
                self.__dict__.pop(name, None)
                self._non_persistent_buffers_set.discard(name)
                return
        object.__delattr__(self, name)

    def __dir__(self) -> Any:
        members = [name for table in _TABLES for name in self.__dict__[table]]
        return sorted({*object.__dir__(self), *members} - {n for n in members if n[0].isdigit()})

    def __getstate__(self) -> Any:
        return self.__dict__.copy()

    def __setstate__(self, state: Any) -> None:
        self.__dict__.update(state)

    def train(self, mode: bool = True) -> Any:
        if not isinstance(mode, bool):
            raise ValueError("training mode is expected to be boolean")
        self.training = mode
        for child in self.children():
            child.train(mode)
        return self

    def eval(self) -> Any:
        return self.train(False)

    def requires_grad_(self, requires_grad: bool = True) -> Any:
        for parameter in self.parameters():
            requires_grad_(parameter, requires_grad)
        return self

    def zero_grad(self, set_to_none: bool = True) -> None:
        for parameter in self.parameters():
            grad = B.get_grad(parameter)
            if grad is not None and set_to_none:
                B.set_grad(parameter, None)
            elif grad is not None:
                zero_(grad)

    def _apply(self, fn: Callable[[B.Tensor], B.Tensor], recurse: bool = True) -> Any:
        for child in self.children() if recurse else ():
            (child._apply if isinstance(child, Module) else Module._apply.__get__(child))(fn)
        for name, parameter in list(self._parameters.items()):
            changed = None if parameter is None else _changed_parameter(parameter, fn)
            if changed is not parameter:
                setattr(self, name, changed)
        for name, buffer in self._buffers.items():
            if isinstance(buffer, Sparse):
                self._buffers[name] = buffer.with_entries(fn(buffer._entries))
            elif buffer is not None:
                self._buffers[name] = fn(buffer)
        return self

    def _cast_floats(self, dtype: B.DType) -> Any:
        def convert(x: B.Tensor) -> B.Tensor:
            return conversions.to(x, dtype) if dtypes.kind_of(x) == dtypes.FLOATING else x

        return self._apply(convert)

    def to(
        self,
        *args: Any,
        device: Any = None,
        dtype: Any = None,
        non_blocking: bool = False,
        memory_format: Any = None,
    ) -> Any:
        dtype, device = conversions._destination(args, dtype, device)
        if dtype is not None and dtypes.traits(dtype).kind < dtypes.FLOATING:
            raise TypeError("nn.Module.to only accepts floating point or complex dtypes")

        def move(x: B.Tensor) -> B.Tensor:
            wanted = dtype if dtypes.kind_of(x) >= dtypes.FLOATING else None
            return conversions.to(x, device=device, dtype=wanted, memory_format=memory_format)

        return self._apply(move)

    def to_empty(self, *, device: Any, recurse: bool = True) -> Any:
        return self._apply(lambda x: empty_like(x, device=device), recurse)

    def cpu(self) -> Any:
        return self._apply(conversions.cpu)

    def cuda(self, device: Any = None) -> Any:
        return self._apply(lambda x: conversions.cuda(x, device))

    def type(self, dst_type: Any) -> Any:
        return self._apply(lambda x: conversions.type(x, dst_type))

    def float(self) -> Any:
        return self._cast_floats(dtypes.float32)

    def double(self) -> Any:
        return self._cast_floats(dtypes.float64)

    def half(self) -> Any:
        return self._cast_floats(dtypes.checked(dtypes.float16))

    def bfloat16(self) -> Any:
        return self._cast_floats(dtypes.checked(dtypes.bfloat16))

    def share_memory(self) -> Any:
        refuse("Module.share_memory", "processes cannot share tensors. Use torch.distributed.")

    def compile(self, *args: Any, **options: Any) -> None:
        """Runs eagerly: compiling changes speed and no result."""

    def _get_name(self) -> str:
        return self.__class__.__name__

    def extra_repr(self) -> str:
        return ""

    def __repr__(self) -> str:
        extra = self.extra_repr()
        children = [f"({name}): {child!r}" for name, child in self._modules.items()]
        if not children and "\n" not in extra:
            return f"{self._get_name()}({extra})"
        body = textwrap.indent("\n".join([extra] * bool(extra) + children), "  ")
        return f"{self._get_name()}(\n{body}\n)"

    def __str__(self) -> str:
        return repr(self)


def _changed_parameter(parameter: B.Tensor, change: Callable[[B.Tensor], B.Tensor]) -> B.Tensor:
    """The object stays, since optimizers and tied layers hold it, unless `meta` is involved."""
    with no_grad():
        changed, grad = change(parameter), B.get_grad(parameter)
        if meta.is_meta(changed) != meta.is_meta(parameter):
            return Parameter(changed, B.requires_grad(parameter))
        if changed is not parameter:
            grad = None if grad is None else change(grad)
            B.set_grad(parameter, None)
            views.replace_data(parameter, changed)
            if grad is not None:
                B.set_grad(parameter, grad)
    return parameter


_PYTORCHS_NAMES = {name for cls in (Module, Hooks, State, Tree) for name in vars(cls)}
_TARGETS_OWN_NAMES = frozenset(dir(B.ModuleBase)) - _PYTORCHS_NAMES
