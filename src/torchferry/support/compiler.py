"""`torch.compiler`. Nothing is compiled, so there is nothing to steer."""

import contextlib as _contextlib
from typing import Any, Callable, Optional

from ._ops.runtime import compile  # noqa: F401


def disable(fn: Optional[Callable[..., Any]] = None, recursive: bool = True, **options: Any) -> Any:
    return (lambda function: function) if fn is None else fn


def allow_in_graph(fn: Any) -> Any:
    return fn


assume_constant_result = allow_in_graph


def _hint(*args: Any, **options: Any) -> None:
    """Tells the compiler of a shape, an address or a boundary, or empties its caches."""


reset = _hint
cudagraph_mark_step_begin = _hint


class set_stance(_contextlib.ContextDecorator):
    def __init__(self, stance: str = "default", **options: Any) -> None:
        self.stance = stance

    __enter__ = __exit__ = _hint


def is_compiling() -> bool:
    return False


is_dynamo_compiling = is_compiling
is_exporting = is_compiling
