"""The operators behind `torch.ops`: what `torch.library` defines, and the compiled ones that
libraries bring, which this package writes anew."""

import ast
import importlib
import importlib.util
import inspect
import re
from typing import Any, Callable, Dict, List, Optional, Tuple

from .. import _backend as B
from .._base.errors import refuse
from .._core import devices
from .._core.arguments import is_tensor
from .._core.autocasting import regions
from .._core.grad_mode import no_grad
from ..autograd.function import Function
from ..utils import _pytree as pytree

Kernel = Callable[..., Any]
ANY_DEVICE = "CompositeExplicitAutograd"
_KEYS = {"cpu": "CPU", "meta": "Meta"}
_OPS = __name__.rpartition(".")[0]
_packets: Dict[str, "OpOverloadPacket"] = {}


def key_of(device_type: str) -> str:
    """PyTorch's dispatch key. Every accelerator is "CUDA" in a port."""
    return _KEYS.get(device_type, device_type.upper())


def signature_of(schema: str) -> inspect.Signature:
    """The names and defaults in a schema such as `(Tensor(a!) x, int[] n=[1, 2], *, bool b)`."""
    listed = re.search(r"\((.*)\)\s*->", schema, re.DOTALL)
    if listed is None:
        raise RuntimeError(f"expected a schema such as '(Tensor x) -> Tensor', but got {schema!r}")
    kind: Any = inspect.Parameter.POSITIONAL_OR_KEYWORD
    parameters = []
    for item in re.findall(r"""(?:\[[^\]]*\]|\([^)]*\)|"[^"]*"|'[^']*'|[^,])+""", listed[1]):
        declared, has_default, text = item.partition("=")
        if declared.strip() == "*":
            kind = inspect.Parameter.KEYWORD_ONLY
        elif declared.strip():
            default = ast.literal_eval(text.strip()) if has_default else inspect.Parameter.empty
            parameters.append(inspect.Parameter(declared.split()[-1], kind, default=default))
    return inspect.Signature(parameters)


def _is_not_list(value: Any) -> bool:
    return not (isinstance(value, (list, tuple)) and any(map(is_tensor, value)))


def _flattened(values: Any) -> Tuple[List[Any], List[pytree.TreeSpec]]:
    """Arguments or results with their lists of tensors spread out, and the shape of each."""
    parts = [pytree.tree_flatten(value, _is_not_list) for value in values]
    return [leaf for leaves, _ in parts for leaf in leaves], [spec for _, spec in parts]


def _regrouped(flat: Any, specs: List[pytree.TreeSpec]) -> Tuple[Any, ...]:
    return tuple(pytree.TreeSpec(tuple, None, specs).unflatten(flat))


class OpOverload:
    def __init__(self, name: str, signature: inspect.Signature) -> None:
        self._name, self._signature = name, signature
        self.__name__ = name.partition("::")[2]
        self.kernels: Dict[str, Kernel] = {}
        self.backward: Optional[Kernel] = None
        self.setup_context: Optional[Kernel] = None

    def name(self) -> str:
        return self._name

    def __repr__(self) -> str:
        return f"<OpOverload '{self._name}'>"

    def accepts(self, args: Any, kwargs: Any) -> bool:
        try:
            self._signature.bind(*args, **kwargs)
        except TypeError:
            return False
        return True

    def __call__(*given: Any, **kwargs: Any) -> Any:  # A schema may name an argument `self`.
        self = given[0]
        bound = self._signature.bind(*given[1:], **kwargs)
        bound.apply_defaults()
        args, kwargs = bound.args, bound.kwargs
        tensors = [x for x in _flattened(bound.arguments.values())[0] if is_tensor(x)]
        kinds = {devices.device_of(x).type for x in tensors} - {"cpu"}
        kind = kinds.pop() if kinds else "cpu"
        key = key_of(kind)
        if kind in regions.enabled and f"Autocast{key}" in self.kernels:
            return self.kernels[f"Autocast{key}"](*args, **kwargs)
        if B.grad_enabled() and any(map(B.requires_grad, tensors)):
            own = self.kernels.get(f"Autograd{key}") or self.kernels.get("Autograd")
            if own is not None:
                return own(*args, **kwargs)
            if self.backward is not None:
                return self._recorded(self._kernel(key), args, kwargs)
        if self.backward is None:
            return self._kernel(key)(*args, **kwargs)
        with no_grad():
            return self._kernel(key)(*args, **kwargs)

    def _kernel(self, key: str) -> Kernel:
        for each in (key, ANY_DEVICE, "CompositeImplicitAutograd"):
            if each in self.kernels:
                return self.kernels[each]
        refuse(self._name, f"it has no {key} kernel. Register one that is written in Python.")

    def _recorded(self, kernel: Kernel, args: Tuple[Any, ...], kwargs: Dict[str, Any]) -> Any:
        """Runs `kernel` as one step, whose gradient is the registered one."""
        flat, inputs = _flattened(args)
        formula: Any = self.backward
        setup_context = self.setup_context
        outputs: List[pytree.TreeSpec] = []
        gives_tuple: List[bool] = []

        def forward(ctx: Any, *leaves: Any) -> Any:
            given = _regrouped(leaves, inputs)
            result = kernel(*given, **kwargs)
            if setup_context is not None:
                extra = {"keyword_only_inputs": kwargs} if kwargs else {}
                regrouping(
                    ctx, lambda: setup_context(ctx=ctx, inputs=given, output=result, **extra)
                )
            gives_tuple.append(isinstance(result, tuple))
            values, outputs[:] = _flattened(result if gives_tuple[0] else [result])
            return tuple(values)

        def regrouping(ctx: Any, call: Callable[[], Any]) -> Any:
            flags = ctx.needs_input_grad
            ctx.needs_input_grad = _regrouped(flags, inputs)
            try:
                return call()
            finally:
                ctx.needs_input_grad = flags

        def backward(ctx: Any, *grads: Any) -> Any:
            found = regrouping(ctx, lambda: formula(ctx, *_regrouped(grads, outputs)))
            found = found if isinstance(found, tuple) else (found,)
            spread: List[Any] = []
            for grad, spec in zip(found, inputs):
                is_whole = grad is None or spec.is_leaf()
                spread += (
                    [grad if is_tensor(grad) else None] * spec.num_leaves if is_whole else grad
                )
            return tuple(spread)

        methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
        step: Any = type(self.__name__, (Function,), methods)
        values = step.apply(*flat)
        result = _regrouped(values, outputs)
        return result if gives_tuple[0] else result[0]


class OpOverloadPacket:
    def __init__(self, name: str) -> None:
        self._qualified_op_name = name
        self.__name__ = name.partition("::")[2]
        self._overloads: Dict[str, OpOverload] = {}

    def overloads(self) -> List[str]:
        return list(self._overloads)

    def __getattr__(self, name: str) -> OpOverload:
        if name.startswith("_") or name not in self._overloads:
            raise AttributeError(f"the operator has no overload named '{name}'")
        return self._overloads[name]

    def __call__(*given: Any, **kwargs: Any) -> Any:
        self, args = given[0], given[1:]
        fitting = list(self._overloads.values())
        if len(fitting) > 1:
            fitting = [each for each in fitting if each.accepts(args, kwargs)] or fitting[:1]
        if any(each.kernels != fitting[0].kernels for each in fitting):
            refuse(self._qualified_op_name, "several overloads fit this call. Name one of them.")
        return fitting[0](*args, **kwargs)


def define(name: str, signature: inspect.Signature) -> OpOverload:
    """`name` is `namespace::operator`, or `namespace::operator.overload`."""
    if "::" not in name:
        raise ValueError(f"expected a name such as 'mylib::{name}', but got '{name}'")
    operator, _, overload = name.partition(".")
    packet = _packets.setdefault(operator, OpOverloadPacket(operator))
    made = packet._overloads[overload or "default"] = OpOverload(name, signature)
    return made


def packet_named(name: str) -> Optional[OpOverloadPacket]:
    module = f"{_OPS}.{name.partition('::')[0]}"
    if name not in _packets and importlib.util.find_spec(module):
        importlib.import_module(module)
    return _packets.get(name)


def overload_of(op: Any) -> OpOverload:
    """From a name, or from any object that stands for an operator."""
    if isinstance(op, str):
        operator, _, overload = op.partition(".")
        found = getattr(packet_named(operator), overload or "default", None)
        if found is None:
            raise RuntimeError(f"operator {op} does not exist")
        return found
    if isinstance(op, OpOverloadPacket):
        return op.default
    return getattr(op, "_opoverload", op)


def built_in(name: str, function: Kernel, overloads: str = "default") -> Any:
    """An operator that the runtime itself implements, for every device."""
    for overload in overloads.split():
        full = name if overload == "default" else f"{name}.{overload}"
        define(full, inspect.signature(function)).kernels[ANY_DEVICE] = function
    return _packets[name]
