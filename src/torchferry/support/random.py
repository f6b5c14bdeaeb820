"""`torch.random`."""

import contextlib as _contextlib
import typing as _typing

from ._ops.sampling import get_rng_state, initial_seed, manual_seed, seed, set_rng_state  # noqa: F401


@_contextlib.contextmanager
def fork_rng(
    devices: _typing.Any = None, enabled: bool = True, device_type: str = "cuda"
) -> _typing.Iterator[None]:
    """One stream serves every device, so all of them are restored."""
    state = get_rng_state()
    try:
        yield
    finally:
        if enabled:
            set_rng_state(state)
