"""Counts of the accelerator's memory."""

from typing import Any

import paddle


def ask_allocator(question: str, index: int) -> Any:
    return getattr(paddle.device, question)(index)
