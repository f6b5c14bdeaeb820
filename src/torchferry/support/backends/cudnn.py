"""Switches for cuDNN."""

enabled = True
benchmark = False
deterministic = False
allow_tf32 = True
fastest = False


def is_available() -> bool:
    return False


def version() -> None:
    return None
