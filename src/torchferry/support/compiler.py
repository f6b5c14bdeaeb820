"""`torch.compiler`. Nothing is compiled, so there is nothing to steer."""

from typing import Any, Callable, Optional

from ._ops.runtime import compile  # noqa: F401


def disable(fn: Optional[Callable[..., Any]] = None, recursive: bool = True, **options: Any) -> Any:
    return (lambda function: function) if fn is None else fn


def allow_in_graph(fn: Any) -> Any:
    return fn


def is_compiling() -> bool:
    return False


is_dynamo_compiling = is_compiling
is_exporting = is_compiling
