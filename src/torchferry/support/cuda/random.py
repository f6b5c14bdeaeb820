"""The accelerator's random state. One stream serves every device."""

from typing import Any, List

from .._core import draws
from .accelerator import device_count, is_available, manual_seed, manual_seed_all  # noqa: F401


def initial_seed() -> int:
    return draws.default_generator.initial_seed()


def get_rng_state(device: Any = "cuda") -> Any:
    return draws.default_generator.get_state()


def set_rng_state(new_state: Any, device: Any = "cuda") -> None:
    """Without an accelerator, this must not rewind the CPU's stream."""
    if is_available():
        draws.default_generator.set_state(new_state)


def get_rng_state_all() -> List[Any]:
    return [get_rng_state(index) for index in range(device_count())]


def set_rng_state_all(new_states: Any) -> None:
    for index, state in enumerate(new_states):
        set_rng_state(state, index)
