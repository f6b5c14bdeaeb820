"""Copying tensors between the accelerators of one process. Gradients follow each copy back."""

import functools as _functools
from typing import Any, List, Optional, Sequence, Tuple

from .. import _backend as _B
from .._core.devices import place as _place
from .._ops import joining as _joining
from .._ops import slicing as _slicing
from .accelerator import current_device as _current_device


def _on(x: _B.Tensor, device: Any) -> _B.Tensor:
    """-1 is the CPU, and None is the current accelerator."""
    return _place(x, "cpu" if device == -1 else _current_device() if device is None else device)


def broadcast(tensor: _B.Tensor, devices: Sequence[Any]) -> Tuple[_B.Tensor, ...]:
    return tuple(_on(tensor, device) for device in devices)


def broadcast_coalesced(tensors: Any, devices: Sequence[Any], buffer_size: int = 0) -> List[Any]:
    """`buffer_size` changes speed only."""
    return [[_on(x, device) for x in tensors] for device in devices]


def reduce_add(inputs: Sequence[_B.Tensor], destination: Any = None) -> _B.Tensor:
    if len({_B.shape(x) for x in inputs}) != 1:
        raise ValueError("reduce_add expects tensors of one shape")
    return _functools.reduce(lambda total, x: total + x, (_on(x, destination) for x in inputs))


def reduce_add_coalesced(inputs: Any, destination: Any = None, buffer_size: int = 0) -> Any:
    return tuple(reduce_add(copies, destination) for copies in zip(*inputs))


def scatter(
    tensor: _B.Tensor,
    devices: Sequence[Any],
    chunk_sizes: Optional[Sequence[int]] = None,
    dim: int = 0,
    streams: Any = None,
) -> Tuple[_B.Tensor, ...]:
    if chunk_sizes is None:
        return tuple(map(_on, _slicing.chunk(tensor, len(devices), dim), devices))
    return tuple(map(_on, _slicing.split(tensor, list(chunk_sizes), dim), devices))


def gather(tensors: Sequence[_B.Tensor], dim: int = 0, destination: Any = None) -> _B.Tensor:
    return _joining.cat([_on(x, destination) for x in tensors], dim)
