"""The tape's part in activation checkpointing."""

from typing import Any, Callable

import mindspore as ms


def saved_tensor_hooks(pack: Callable[..., Any], unpack: Callable[..., Any]) -> Any:
    return ms.saved_tensors_hooks(pack, unpack)
