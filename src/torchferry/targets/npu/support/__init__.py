"""Stand-ins, in ordinary PyTorch operations, for calls that an Ascend chip does not support."""

from .casts import computed_in
from .in_place import amp_update_scale_, foreach_copy_, foreach_pow_, foreach_tanh_
from .scaled import scaled_grouped_mm, scaled_grouped_mm_v2, scaled_mm, scaled_mm_v2

__all__ = [
    "amp_update_scale_",
    "computed_in",
    "foreach_copy_",
    "foreach_pow_",
    "foreach_tanh_",
    "scaled_grouped_mm",
    "scaled_grouped_mm_v2",
    "scaled_mm",
    "scaled_mm_v2",
]
