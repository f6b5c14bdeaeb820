"""The record of an operation, which is also the object that a program calls.

The converter reads the same records from the source, so their options must be literals.
"""

import functools
import inspect
import types
from typing import Any, Callable, Dict, Optional, Sequence, TypeVar, overload

from .. import _backend as B
from . import views
from .autocasting import POLICIES
from .modes import attached, dispatch

Function = TypeVar("Function", bound=Callable[..., Any])
_NUMPY_NAMES = {
    "axis": "dim",
    "keepdims": "keepdim",
    "a": "input",
    "x": "input",
    "x1": "input",
    "x2": "other",
}
_FUNCTION_FACTS = ("__code__", "__defaults__", "__kwdefaults__", "__globals__")

# The tensor's methods and operators, by name.
methods: Dict[str, "Operation"] = {}


class Operation:
    """Like PyTorch's built-in functions, it does not bind `self` when it is stored on a class.

    `method`, `in_place`: a tensor has it as a method, and as one with a trailing underscore.
    `writes`: it overwrites its first argument.
    `factory`: it makes a tensor from no other, so the default device applies.
    `autocast`: one of `autocasting.POLICIES`.
    `composite`: in PyTorch it calls other operations, or the user's code, which modes then see.
    `overridable`: whether `__torch_function__` is asked.
    """

    __name__: str
    function: Callable[..., Any]

    def __init__(
        self,
        function: Any,
        method: bool = False,
        in_place: bool = False,
        writes: bool = False,
        factory: bool = False,
        autocast: Optional[str] = None,
        composite: bool = False,
        overridable: bool = True,
    ) -> None:
        function = function.function if isinstance(function, Operation) else function
        functools.update_wrapper(self, function, updated=())
        self.function = function
        self.method, self.in_place, self.writes, self.factory = method, in_place, writes, factory
        self.autocast, self.policy, self.composite = autocast, POLICIES[autocast], composite
        self.overridable, self.is_named = overridable, False
        written = inspect.unwrap(function)
        vars(self).update({name: getattr(written, name) for name in _FUNCTION_FACTS})
        code = written.__code__
        self.parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        self.positional = code.co_varnames[: code.co_argcount]
        self._aliases = {k: name for k, name in _NUMPY_NAMES.items() if k not in self.parameters}
        self._special = frozenset({*self._aliases, "out"})

    def __call__(_record, *args: Any, **kwargs: Any) -> Any:  # Some take an argument named `self`.
        if attached:
            return dispatch(_record, args, kwargs)
        return _record.run(args, kwargs) if kwargs else _record.function(*args)

    def run(self, args: Sequence[Any], kwargs: Dict[str, Any]) -> Any:
        """Past the modes. Takes `out=`, and NumPy's `axis=` and `keepdims=`."""
        if self._special.isdisjoint(kwargs):
            return self.function(*args, **kwargs)
        named = {self._aliases.get(key, key): value for key, value in kwargs.items()}
        out = None if "out" in self.parameters else named.pop("out", None)
        result = self.function(*args, **named)
        return result if out is None else _write_out(out, result)

    def takes(self, keyword: str) -> bool:
        return keyword in self.parameters or self._aliases.get(keyword) in self.parameters

    def named(self, name: str, module: str, owner: str = "") -> "Operation":
        self.__name__, self.__qualname__, self.__module__ = name, owner + name, module
        self.is_named = True
        return self

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Programs tell a function from a layer with `isinstance`, and so do the targets' tools."""
        return types.FunctionType

    def __reduce_ex__(self, protocol: Any) -> str:
        return self.__qualname__

    def __repr__(self) -> str:
        return f"<function {self.__qualname__}>"


def _write_out(out: Any, result: Any) -> Any:
    if isinstance(out, (tuple, list)):
        filled = [_write_out(slot, part) for slot, part in zip(out, result)]
        return type(result)(*filled) if hasattr(result, "_fields") else tuple(filled)
    if B.shape(out) != B.shape(result):
        views.replace_data(out, B.full(B.shape(result), 0, B.dtype(out), out))
    return views.write_result(out, result)


@overload
def operation(function: Function, **record: Any) -> Function: ...
@overload
def operation(**record: Any) -> Callable[[Function], Function]: ...
def operation(function: Any = None, **record: Any) -> Any:
    """Marks a function of one of PyTorch's namespaces. `Operation` describes the options."""
    if function is None:
        return lambda function: Operation(function, **record)
    return Operation(function, **record)


@overload
def method(function: Function, name: str = "", **record: Any) -> Function: ...
@overload
def method(**record: Any) -> Callable[[Function], Function]: ...
def method(function: Any = None, name: str = "", **record: Any) -> Any:
    """Marks a method or operator that no function of `torch` gives as it is."""
    if function is None:
        return lambda function: method(function, name, **record)
    name = name or function.__name__
    if name in methods:
        raise ValueError(f"Tensor.{name} is defined twice")
    methods[name] = _Method(function, **record).named(name, __name__.rsplit(".", 2)[0], "Tensor.")
    return methods[name]


class _Method(Operation):
    def __get__(self, tensor: Any, owner: Any = None) -> Any:
        return self if tensor is None else types.MethodType(self, tensor)


def overwriting(plain: Any) -> Callable[..., B.Tensor]:
    """The in-place form of an operation. Autocast does not apply to those."""
    if not isinstance(plain, Operation):
        plain = Operation(plain)

    def in_place(input: B.Tensor, *args: Any, **kwargs: Any) -> B.Tensor:
        result = plain.run((input, *args), kwargs)
        return views.write_result(input, result, *args, *kwargs.values())

    return in_place


def derive_methods(functions: Dict[str, Any]) -> None:
    """Adds the methods that the records of `torch`'s functions, and of other methods, declare."""
    for name, record in [*functions.items(), *methods.items()]:
        if isinstance(record, Operation):
            if record.method:
                method(record, name, writes=record.writes, autocast=record.autocast)
            if record.in_place:
                method(overwriting(record), name + "_", writes=True)
