"""Making a sparse tensor."""

from typing import Any, Optional

from .._base.errors import refuse
from .._core.operations import operation
from .._ops.creation import as_tensor
from .coordinates import from_parts


@operation(factory=True)
def sparse_coo_tensor(
    indices: Any,
    values: Any,
    size: Any = None,
    *,
    dtype: Any = None,
    device: Any = None,
    requires_grad: bool = False,
    check_invariants: Optional[bool] = None,
    is_coalesced: Optional[bool] = None,
) -> Any:
    """The indices are always checked."""
    if requires_grad:
        refuse("a sparse leaf", "gradients are dense. Build it from values that require one.")
    return from_parts(indices, as_tensor(values, dtype, device), size, bool(is_coalesced))
