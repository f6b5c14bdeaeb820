"""Switches for cuDNN."""

import contextlib as _contextlib
import typing as _typing

enabled = True
benchmark = False
deterministic = False
allow_tf32 = True
fastest = False


def is_available() -> bool:
    return False


@_contextlib.contextmanager
def flags(enabled: bool = False, **switches: _typing.Any) -> _typing.Iterator[None]:
    before = {name: globals().get(name) for name in ("enabled", *switches)}
    globals().update(switches, enabled=enabled)
    try:
        yield
    finally:
        globals().update(before)


def version() -> None:
    return None
