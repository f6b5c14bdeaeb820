"""transformers swaps layers for downloaded kernels, which are compiled against PyTorch."""

from typing import Any


def _keep_own_layers(hub_kernels: Any) -> None:
    # The same as USE_HUB_KERNELS=NO, but for this copy only.
    if callable(getattr(hub_kernels, "_kernels_enabled", None)):
        hub_kernels._kernels_enabled = lambda: False


PATCHES = {"transformers.integrations.hub_kernels": _keep_own_layers}
