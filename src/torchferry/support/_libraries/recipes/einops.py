"""einops picks a backend by a tensor's class, and in a port that class is the target's."""

from types import ModuleType


def _prefer_pytorch(backends: ModuleType) -> None:
    # Its backend for Paddle would take the same tensors, without PyTorch's dtypes and views.
    backends._loaded_backends["torch"] = backends.TorchBackend()


PATCHES = {"einops": lambda einops: _prefer_pytorch(einops._backends)}
