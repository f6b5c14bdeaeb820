"""Switches for the order in which `einsum` contracts."""

enabled = False
strategy = None


def is_available() -> bool:
    return False
