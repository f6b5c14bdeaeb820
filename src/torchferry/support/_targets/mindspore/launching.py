"""The one way by which support code runs a MindSpore kernel."""

import functools
from typing import Any, Callable

import mindspore as ms

from .private import keep_recording

# Set while `tracing.py` follows a model for `ms.jit`.
tracer: Any = None


def launcher(primitive: Any) -> Callable[..., Any]:
    def launch(*args: Any) -> Any:
        if tracer is not None:
            return tracer.record(primitive, args)
        keep_recording()
        return primitive(*args)

    return launch


@functools.lru_cache(maxsize=None)
def op(name: str, *args: Any, **attributes: Any) -> Callable[..., Any]:
    """`mindspore.ops.<name>(*args, **attributes)`, made once."""
    return launcher(getattr(ms.ops, name)(*args, **attributes))
