"""The dtypes that torchvision's operators take and compute in."""

from typing import List

from ... import _backend as B
from ..._core import dtypes
from ..._core.autocasting import regions
from ..._core.promotion import cast


def widened(name: str, *tensors: B.Tensor) -> List[B.Tensor]:
    """In float32 at least. They have one dtype, unless autocast has mixed them."""
    found = {dtypes.traits(B.dtype(x)) for x in tensors}
    if any(each.kind != dtypes.FLOATING for each in found):
        raise NotImplementedError(f"{name} is implemented for floating point tensors only")
    if len(found) > 1 and not regions.enabled:
        raise RuntimeError(
            f"{name} expects tensors of one dtype, not {sorted(t.name for t in found)}"
        )
    wide = dtypes.float64 if any(each.bits == 64 for each in found) else dtypes.float32
    return [cast(x, wide) for x in tensors]
