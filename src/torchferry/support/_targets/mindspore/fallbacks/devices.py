"""Chooses between MindSpore's own operation and its fallback, by the device in use."""

import contextlib
import functools
from typing import Any, Callable, Dict, Iterator, List, Tuple

import mindspore as ms

DEVICES = ("Ascend", "GPU", "CPU")
# MindSpore's name to the devices on which its fallback runs.
HOLES: Dict[str, Tuple[str, ...]] = {}
_assumed: List[str] = []


def current_device() -> str:
    return ms.get_current_device().device_target


@contextlib.contextmanager
def assume_device(device: str) -> Iterator[None]:
    """Choose operations as for `device`. They still run on the real one."""
    if device not in DEVICES:
        raise ValueError(f"device must be one of {', '.join(DEVICES)}, not {device!r}")
    _assumed.append(device)
    try:
        yield
    finally:
        _assumed.pop()


def is_missing(name: str) -> bool:
    return (_assumed[-1] if _assumed else current_device()) in HOLES[name]


def fills(*devices: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """The function stands in for the one of its name in `mindspore.ops`, on these devices."""

    def decorate(fallback: Callable[..., Any]) -> Callable[..., Any]:
        name = f"mindspore.ops.{fallback.__name__}"
        HOLES[name] = devices

        @functools.wraps(fallback)
        def choose(*args: Any, **kwargs: Any) -> Any:
            chosen = fallback if is_missing(name) else getattr(ms.ops, fallback.__name__)
            return chosen(*args, **kwargs)

        return choose

    return decorate
