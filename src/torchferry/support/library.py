"""`torch.library`: operators that a project defines in Python, with their gradients."""

import functools as _functools
import inspect as _inspect
from typing import Any, Callable, Optional

from ._base.errors import refuse as _refuse
from ._core import autocasting as _autocasting
from .amp.autocast_mode import autocast as _autocast
from .ops import _registry

_Kernel = Callable[..., Any]


def _now_or_as_decorator(register: Callable[[_Kernel], Any], function: Optional[_Kernel]) -> Any:
    def decorate(function: _Kernel) -> _Kernel:
        register(function)
        return function

    return decorate if function is None else decorate(function)


def register_kernel(op: Any, device_types: Any, func: Any = None, *, lib: Any = None) -> Any:
    listed = [device_types] if isinstance(device_types, str) else device_types or ["default"]
    keys = [
        _registry.ANY_DEVICE
        if each == "default"
        else _registry.key_of(each)
        if each.islower()
        else each
        for each in listed
    ]
    kernels = _registry.overload_of(op).kernels
    return _now_or_as_decorator(lambda kernel: kernels.update(dict.fromkeys(keys, kernel)), func)


def register_fake(op: Any, func: Any = None, *, lib: Any = None, **options: Any) -> Any:
    """It serves tensors on the meta device."""
    return register_kernel(op, "meta", func)


impl_abstract = register_fake


def register_autograd(
    op: Any, backward: _Kernel, *, setup_context: Optional[_Kernel] = None, lib: Any = None
) -> None:
    overload = _registry.overload_of(op)
    overload.backward, overload.setup_context = backward, setup_context


def register_autocast(op: Any, device_type: str, cast_inputs: Any, *, lib: Any = None) -> None:
    overload = _registry.overload_of(op)

    def run(*args: Any, **kwargs: Any) -> Any:
        with _autocast(device_type, enabled=False):
            return overload(*_autocasting.cast_floats(args, device_type, cast_inputs), **kwargs)

    overload.kernels[f"Autocast{_registry.key_of(device_type)}"] = run


class CustomOpDef:
    def __init__(self, name: str, fn: _Kernel, device_types: Any, schema: Optional[str]) -> None:
        signature = _inspect.signature(fn) if schema is None else _registry.signature_of(schema)
        self._opoverload = _registry.define(name, signature)
        _functools.update_wrapper(self, fn)
        register_kernel(self, device_types, fn)

        def no_formula(ctx: Any, *grads: Any) -> None:
            raise RuntimeError(
                f"Trying to backward through {name} but no autograd formula was registered. "
                "Use register_autograd to add one."
            )

        register_autograd(self, no_formula)

    def __call__(*args: Any, **kwargs: Any) -> Any:
        return args[0]._opoverload(*args[1:], **kwargs)

    register_kernel = register_kernel
    register_fake = register_fake
    register_autograd = register_autograd
    register_autocast = register_autocast


def custom_op(
    name: str,
    fn: Optional[_Kernel] = None,
    *,
    mutates_args: Any,
    device_types: Any = None,
    schema: Optional[str] = None,
    tags: Any = None,
) -> Any:
    """`mutates_args` and `tags` inform PyTorch's compiler. The function makes its own writes."""

    def decorate(function: _Kernel) -> CustomOpDef:
        return CustomOpDef(name, function, device_types, schema)

    return decorate if fn is None else decorate(fn)


def define(qualname: str, schema: str, *, lib: Any = None, tags: Any = ()) -> None:
    _registry.define(qualname, _registry.signature_of(schema))


def impl(qualname: Any, types: Any, func: Any = None, *, lib: Any = None) -> Any:
    if isinstance(qualname, Library):  # The older form: a library, a name and a dispatch key.
        return _now_or_as_decorator(lambda kernel: qualname.impl(types, kernel, func or ""), None)
    return register_kernel(qualname, types, func)


class Library:
    def __init__(self, ns: str, kind: str, dispatch_key: str = "") -> None:
        if kind not in ("DEF", "IMPL", "FRAGMENT"):
            raise ValueError(f"Unsupported kind: {kind}")
        self.ns, self.kind, self.dispatch_key = ns, kind, dispatch_key

    def _qualified(self, name: str) -> str:
        return name if "::" in name else f"{self.ns}::{name}"

    def define(self, schema: str, alias_analysis: str = "", *, tags: Any = ()) -> str:
        name = schema.partition("(")[0].strip()
        define(self._qualified(name), schema)
        return name

    def impl(
        self, op_name: Any, fn: _Kernel, dispatch_key: str = "", *, allow_override: bool = True
    ) -> None:
        if self.ns == "aten":
            _refuse("torch.library.Library('aten')", "PyTorch's own kernels cannot be replaced.")
        op = self._qualified(op_name) if isinstance(op_name, str) else op_name
        register_kernel(op, dispatch_key or self.dispatch_key or "CompositeImplicitAutograd", fn)
