"""The label that code puts on a stretch for PyTorch's profiler, which is not ported."""

import contextlib
from typing import Iterator, Optional


@contextlib.contextmanager
def record_function(name: str, args: Optional[str] = None) -> Iterator[None]:
    yield
