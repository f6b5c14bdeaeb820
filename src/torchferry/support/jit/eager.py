"""Scripting and tracing change speed and no result, so code runs eagerly."""

from typing import Any, Callable, Optional, TypeVar

from ..nn.modules.module import Module as _Module

_Value = TypeVar("_Value")


class ScriptModule(_Module):
    def __init__(self, optimize: Optional[bool] = None) -> None:
        super().__init__()


class Final:
    def __class_getitem__(cls, item: Any) -> Any:
        return item


class TracerWarning(Warning):
    """Never raised, and often filtered."""


def script(obj: _Value, optimize: Any = None, example_inputs: Any = None) -> _Value:
    return obj


def trace(func: _Value, example_inputs: Any = None, *args: Any, **options: Any) -> _Value:
    """Unlike a trace, the result still follows the branches of the Python code."""
    return func


def _unchanged(fn: _Value) -> _Value:
    return fn


script_method = _unchanged
script_if_tracing = _unchanged
export = _unchanged
unused = _unchanged
interface = _unchanged


def ignore(drop: Any = False, **options: Any) -> Callable[..., Any]:
    return drop if callable(drop) else _unchanged


def annotate(the_type: Any, the_value: _Value) -> _Value:
    return the_value


def Attribute(value: _Value, type: Any) -> _Value:
    return value


def is_scripting() -> bool:
    return False


def is_tracing() -> bool:
    return False


def _unwrap_optional(x: Optional[_Value]) -> _Value:
    assert x is not None, "Unwrapping null optional"
    return x


class _Finished:
    def __init__(self, value: Any) -> None:
        self._value = value

    def wait(self) -> Any:
        return self._value


def fork(func: Callable[..., Any], *args: Any, **kwargs: Any) -> _Finished:
    """Outside scripted code PyTorch also runs the call at once."""
    return _Finished(func(*args, **kwargs))


def wait(future: _Finished) -> Any:
    return future.wait()
