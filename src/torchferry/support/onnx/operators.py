"""Shapes as tensors."""

from .. import _backend as _B
from .._core import dtypes as _dtypes
from .._ops import creation as _creation
from .._ops import reshaping as _reshaping


def shape_as_tensor(x: _B.Tensor) -> _B.Tensor:
    return _creation.tensor(_B.shape(x), dtype=_dtypes.int64)


def reshape_from_tensor_shape(x: _B.Tensor, shape: _B.Tensor) -> _B.Tensor:
    return _reshaping.reshape(x, _B.to_numpy(shape).tolist())
