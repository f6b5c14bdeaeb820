"""Backward passes that hand their gradients back, where others add them to `grad`.

The target's own end-of-pass callbacks come too early for `backward(inputs=...)`, which stores the
gradients afterwards, and should not come at all for `autograd.grad`.
"""

import contextlib
from typing import Callable, Iterator, List

_passes: List[List[Callable[[], None]]] = []


@contextlib.contextmanager
def collecting() -> Iterator[List[Callable[[], None]]]:
    """Gives the callbacks to run if the gradients are then stored."""
    _passes.append([])
    try:
        yield _passes[-1]
    finally:
        _passes.pop()


def postponed(callback: Callable[[], None]) -> bool:
    """Whether such a pass is running, and has taken `callback`."""
    if _passes and callback not in _passes[-1]:
        _passes[-1].append(callback)
    return bool(_passes)
