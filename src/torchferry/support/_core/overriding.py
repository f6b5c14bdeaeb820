"""`__torch_function__`: an operand's class, or an open `TorchFunctionMode`, answers a call."""

import threading
from typing import Any, Dict, Iterable, List, Sequence

from .modes import Mode, Proceed, operands


class _Thread(threading.local):
    def __init__(self) -> None:
        self.asks_operands = True
        self.open_modes: List[Any] = []


_thread = _Thread()


def declined(func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
    """A class that has this as its `__torch_function__` overrides nothing, like `Parameter`."""
    with DisableTorchFunctionSubclass():
        return func(*args, **(kwargs or {}))


def overrides(value: Any) -> bool:
    return getattr(type(value), "__torch_function__", declined) is not declined


def watch(value: Any) -> Any:
    """Call with each new instance of a class that may define `__torch_function__`."""
    if overrides(value):
        _mode.hold_while_alive(value)
    return value


def expect_torch_function() -> None:
    """For a class that defines it and is no tensor, so that its instances are not announced."""
    _mode.hold("always")


def overriding(values: Iterable[Any]) -> List[Any]:
    """One operand of each class that overrides: subclasses first, then from left to right."""
    found: List[Any] = []
    for value in values if _thread.asks_operands else ():
        if overrides(value) and all(type(value) is not type(other) for other in found):
            bases = (n for n, other in enumerate(found) if issubclass(type(value), type(other)))
            found.insert(next(bases, len(found)), value)
    return found


def has_open_mode() -> bool:
    return bool(_thread.open_modes)


def ask(function: Any, asked: List[Any], args: Sequence[Any], kwargs: Dict[str, Any]) -> Any:
    types = tuple(map(type, asked))
    if _thread.open_modes:
        mode = _thread.open_modes.pop()  # It does not see its own calls.
        try:
            result = mode.__torch_function__(function, types, tuple(args), kwargs)
        finally:
            _thread.open_modes.append(mode)
        if result is not NotImplemented:
            return result
    for operand in asked:
        result = operand.__torch_function__(function, types, tuple(args), kwargs)
        if result is not NotImplemented:
            return result
    if function.__name__.endswith("__"):
        return NotImplemented  # Python goes on to the other operand.
    raise TypeError(f"no __torch_function__ of {list(types)} implements {function.__name__}")


def _override(operation: Any, args: Sequence[Any], kwargs: Dict[str, Any], proceed: Proceed) -> Any:
    asked = overriding(operands(args, kwargs))
    if (asked or _thread.open_modes) and operation.overridable:
        return ask(operation, asked, args, kwargs)
    return proceed(args, kwargs)


_mode = Mode("overrides", _override)


class DisableTorchFunctionSubclass:
    def __enter__(self) -> None:
        self._asked, _thread.asks_operands = _thread.asks_operands, False

    def __exit__(self, *error: Any) -> None:
        _thread.asks_operands = self._asked


class DisableTorchFunction(DisableTorchFunctionSubclass):
    def __enter__(self) -> None:
        super().__enter__()
        self._modes, _thread.open_modes = _thread.open_modes, []

    def __exit__(self, *error: Any) -> None:
        _thread.open_modes = self._modes
        super().__exit__()


class TorchFunctionMode:
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        raise NotImplementedError

    def __enter__(self) -> "TorchFunctionMode":
        _thread.open_modes.append(self)
        _mode.hold((threading.get_ident(), id(self)))
        return self

    def __exit__(self, *error: Any) -> None:
        _thread.open_modes.pop()
        if all(mode is not self for mode in _thread.open_modes):
            _mode.release((threading.get_ident(), id(self)))
