"""The accelerator's memory in bytes, as the target's own allocator counts it."""

from typing import Any

from .._core import devices
from .._core.kernels import kernel, no_kernel
from .accelerator import current_device, is_available


class OutOfMemoryError(RuntimeError):
    """Never raised: a target that runs out of memory raises an error of its own."""


@kernel
def _ask_allocator(question: str, index: int) -> Any:
    no_kernel(f"torch.cuda.{question}")


def _asking(question: str) -> Any:
    def ask(device: Any = None) -> Any:
        if not is_available():
            return None if question.startswith("reset") else 0
        index = None if device is None else devices.device(device).index
        return _ask_allocator(question, current_device() if index is None else index)

    return ask


memory_allocated = _asking("memory_allocated")
max_memory_allocated = _asking("max_memory_allocated")
memory_reserved = memory_cached = _asking("memory_reserved")
max_memory_reserved = max_memory_cached = _asking("max_memory_reserved")
reset_peak_memory_stats = reset_max_memory_allocated = _asking("reset_peak_memory_stats")
