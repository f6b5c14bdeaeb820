"""Lightning's table of layers counts FLOPs in PyTorch's dispatcher, which a port does not have."""

import warnings
from typing import Any, Dict


class _NoFlopCounter:
    """Reports no FLOPs, as PyTorch's does for a model that has no `example_input_array`."""

    def __init__(self, **options: Any) -> None:
        pass

    def __enter__(self) -> None:
        warnings.warn("a port counts no FLOPs, so the model summary shows 0", stacklevel=2)

    def __exit__(self, *error: Any) -> None:
        pass

    def get_total_flops(self) -> int:
        return 0

    def get_flop_counts(self) -> Dict[str, Any]:
        return {}


def summarize_without_flops(model_summary: Any) -> None:
    model_summary.FlopCounterMode = _NoFlopCounter


PATCHES = {"pytorch_lightning.utilities.model_summary.model_summary": summarize_without_flops}
