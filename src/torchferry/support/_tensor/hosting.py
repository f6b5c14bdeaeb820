"""How NumPy, and through it pandas and Matplotlib, take a tensor."""

from typing import Any

import numpy as np

from .. import _backend as B
from .._core import dtypes, meta, sharing


def as_array(x: B.Tensor, dtype: Any = None, copy: Any = None) -> np.ndarray:
    """`__array__`."""
    meta.require_values("Tensor.__array__", x)
    is_in_numpy = dtypes.to_numpy(B.dtype(x)).name == dtypes.traits(B.dtype(x)).name
    return np.asarray(sharing.to_array(x) if is_in_numpy and not copy else B.to_numpy(x), dtype)


def wrapped(x: B.Tensor, array: Any, *context: Any) -> B.Tensor:
    """`__array_wrap__`: what NumPy computes from a tensor is a tensor."""
    return B.from_numpy(np.asarray(array))
