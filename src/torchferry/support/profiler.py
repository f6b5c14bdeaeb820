"""The label that code puts on a stretch for PyTorch's profiler, which is not ported."""

from .autograd.profiler import record_function

__all__ = ["kineto_available", "record_function"]


def kineto_available() -> bool:
    return False
