"""The private tensor operations that have a stand-in, and the operations that each is made of."""

from typing import NamedTuple

from torchferry.catalog.ascend import CHIP_NAMES, Catalog
from torchferry.catalog.tables import listing


class Replacement(NamedTuple):
    """`function` is in the support package. `steps` are the operations in it that compute."""

    function: str
    steps: str


_PRODUCT = "Tensor.float Tensor.mul Tensor.mm Tensor.to"
_SCALED = f"{_PRODUCT} Tensor.add Tensor.div Tensor.repeat_interleave Tensor.copy_"
REPLACEMENTS = {
    "torch._foreach_pow_": Replacement("foreach_pow_", "Tensor.pow_"),
    "torch._foreach_tanh_": Replacement("foreach_tanh_", "Tensor.tanh_"),
    "torch._foreach_copy_": Replacement("foreach_copy_", "Tensor.copy_"),
    "torch._amp_update_scale_": Replacement(
        "amp_update_scale_",
        "Tensor.ne Tensor.add Tensor.eq Tensor.mul Tensor.isfinite Tensor.logical_and "
        "Tensor.logical_or where Tensor.copy_",
    ),
    "torch._scaled_mm": Replacement("scaled_mm", _SCALED),
    "torch._scaled_mm_v2": Replacement("scaled_mm_v2", _SCALED),
    "torch._scaled_grouped_mm": Replacement(
        "scaled_grouped_mm", f"{_PRODUCT} Tensor.repeat_interleave stack cat"
    ),
    "torch._scaled_grouped_mm_v2": Replacement(
        "scaled_grouped_mm_v2", f"{_PRODUCT} Tensor.repeat_interleave stack cat"
    ),
}


def undocumented_steps(api: str, catalog: Catalog, chip: str) -> str:
    """A sentence about the steps that Ascend does not list for the chip, or nothing."""
    names = [f"torch.{step}" for step in REPLACEMENTS[api].steps.split()]
    doubtful = [
        name for name in names if not (entry := catalog.find(name)) or not entry.runs_on(chip)
    ]
    if "scaled" in api:
        doubtful.insert(0, "casting from fp8")
    if not doubtful:
        return ""
    return (
        f" Some of its own steps are not documented as supported on {CHIP_NAMES[chip]} either:"
        f" {listing(doubtful)}."
    )
