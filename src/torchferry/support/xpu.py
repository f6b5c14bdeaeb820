"""Intel's GPUs. A port calls its accelerator "cuda", whichever make it is, so there are none."""


def is_available() -> bool:
    return False


is_initialized = is_available


def device_count() -> int:
    return 0


def empty_cache() -> None:
    """No device holds any memory."""


def manual_seed(seed: int) -> None:
    """There is no device to seed."""


manual_seed_all = manual_seed
