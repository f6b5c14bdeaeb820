"""Switching gradient recording on and off."""

import functools
import inspect
from typing import Any, Callable, List

from .. import _backend as B


class _GradMode:
    """A context manager, and a decorator with or without parentheses."""

    enabled = False

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        mode = super().__new__(cls)
        mode._outer = []
        return mode(args[0]) if args and callable(args[0]) else mode

    _outer: List[bool]

    def __enter__(self) -> None:
        self._outer.append(B.grad_enabled())
        B.set_grad_enabled(self.enabled)

    def __exit__(self, *_: Any) -> None:
        B.set_grad_enabled(self._outer.pop())

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        enabled = self.enabled

        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            with set_grad_enabled(enabled):
                return function(*args, **kwargs)

        @functools.wraps(function)
        def iterate(*args: Any, **kwargs: Any) -> Any:
            # The caller's own mode holds between items.
            generator, reply = function(*args, **kwargs), None
            try:
                while True:
                    with set_grad_enabled(enabled):
                        item = generator.send(reply)
                    reply = yield item
            except StopIteration as end:
                return end.value
            finally:
                generator.close()

        return iterate if inspect.isgeneratorfunction(function) else call


class no_grad(_GradMode):
    enabled = False


class enable_grad(_GradMode):
    enabled = True


class inference_mode(_GradMode):
    def __init__(self, mode: bool = True) -> None:
        self.enabled = not mode


class set_grad_enabled(_GradMode):
    """Takes effect at once, since it is also used as a plain call."""

    def __init__(self, mode: bool) -> None:
        self.enabled = bool(mode)
        super().__enter__()

    def __enter__(self) -> None:
        if not self._outer:
            super().__enter__()

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        self.__exit__()
        return super().__call__(function)


def is_grad_enabled() -> bool:
    return B.grad_enabled()
