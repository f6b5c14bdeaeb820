"""Collectives on Python objects, which travel as pickles between processes of one program."""

from typing import Any, List, Optional

import numpy as np

from .. import _backend as B
from .._core import dtypes
from .._core.arguments import count_of
from .._core.transport import pack, unpack
from ._exchange import gathered
from .collectives import _collective, _one_each, _peer, _ragged
from .groups import ProcessGroup, get_rank


def _from_everyone(value: Any, group: ProcessGroup) -> List[Any]:
    data = pack(value)
    words = B.from_numpy(np.frombuffer(data + bytes(-len(data) % 4), np.int32).copy())
    lengths = gathered(B.full((1,), count_of(words), dtypes.int64), group)
    parts = _ragged(words, [B.to_numpy(length).item() for length in lengths], group)
    return [unpack(B.to_numpy(part).tobytes()) for part in parts]


def _from_one(value: Any, source: int, group: ProcessGroup) -> Any:
    return _from_everyone(value if get_rank() == source else None, group)[group.ranks.index(source)]


@_collective
def all_gather_object(object_list: List[Any], obj: Any, group: Any = None) -> None:
    object_list[: group.size()] = _from_everyone(obj, group)


@_collective
def gather_object(
    obj: Any,
    object_gather_list: Any = None,
    dst: Optional[int] = None,
    group: Any = None,
    group_dst: Optional[int] = None,
) -> None:
    everything = _from_everyone(obj, group)
    if get_rank() == _peer(group, dst, group_dst, 0):
        _one_each(object_gather_list, group)
        object_gather_list[:] = everything


@_collective
def broadcast_object_list(
    object_list: List[Any],
    src: Optional[int] = None,
    group: Any = None,
    device: Any = None,
    group_src: Optional[int] = None,
) -> None:
    """`device` is only where the bytes travel."""
    source = _peer(group, src, group_src, 0)
    received = _from_one(object_list, source, group)
    if get_rank() != source:
        object_list[:] = received


@_collective
def scatter_object_list(
    scatter_object_output_list: List[Any],
    scatter_object_input_list: Any = None,
    src: Optional[int] = None,
    group: Any = None,
    group_src: Optional[int] = None,
) -> None:
    everything = _from_one(scatter_object_input_list, _peer(group, src, group_src, 0), group)
    scatter_object_output_list[0] = _one_each(everything, group)[group.rank()]
