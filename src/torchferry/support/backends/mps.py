"""Apple's GPUs, which no target runs on."""


def is_available() -> bool:
    return False


is_built = is_available
