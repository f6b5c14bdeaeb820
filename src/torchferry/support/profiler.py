"""The label that code puts on a stretch for PyTorch's profiler, which is not ported."""

from .autograd.profiler import record_function

__all__ = ["record_function"]
