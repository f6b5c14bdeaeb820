"""Counts of the accelerator's memory."""

from typing import Any

import mindspore as ms


def ask_allocator(question: str, index: int) -> Any:
    """A process has one device, so the index says nothing."""
    return getattr(ms.runtime, question)()
