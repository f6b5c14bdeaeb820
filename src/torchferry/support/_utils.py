"""Packing tensors into one, as hand-written gradient exchange does."""

from typing import Any as _Any

from . import _backend as _B
from ._core.arguments import count_of as _count_of
from ._ops import joining as _joining
from ._ops import reshaping as _reshaping
from ._ops import slicing as _slicing
from .cuda._utils import _get_device_index  # noqa: F401


def _flatten_dense_tensors(tensors: _Any) -> _Any:
    rows = [_reshaping.reshape(x, (-1,)) for x in tensors]
    return rows[0] if len(rows) == 1 else _joining.cat(rows)


def _unflatten_dense_tensors(flat: _Any, tensors: _Any) -> _Any:
    parts, start = [], 0
    for x in tensors:
        parts.append(_reshaping.reshape(_slicing.narrow(flat, 0, start, _count_of(x)), _B.shape(x)))
        start += _count_of(x)
    return tuple(parts)
