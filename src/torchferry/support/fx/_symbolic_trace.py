"""Nothing is traced, so a wrapped function is called like any other."""

from typing import Any


def wrap(fn_or_name: Any) -> Any:
    return fn_or_name


def is_fx_tracing() -> bool:
    return False


is_fx_symbolic_tracing = is_fx_tracing
