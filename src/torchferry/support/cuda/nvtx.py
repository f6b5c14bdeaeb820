"""Labels for NVIDIA's profiler. They change no result, and a port does not pass them on."""

import contextlib as _contextlib
from typing import Any, Iterator


def mark(msg: str = "") -> None:
    return None


range_push = range_pop = mark


@_contextlib.contextmanager
def range(msg: str, *args: Any, **kwargs: Any) -> Iterator[None]:
    yield
