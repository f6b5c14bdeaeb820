"""Finds the tensors in what a checkpoint holds, and names them."""

import argparse
import os
from collections import deque
from collections.abc import Iterable
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from torchferry.checkpoints.shared import machine, records
from torchferry.checkpoints.sources import Source, open_checkpoint
from torchferry.errors import TorchferryError

Tensors = dict[str, records.StoredTensor]
# Where training scripts usually put the model.
MODEL_KEYS = ("state_dict", "model_state_dict", "model", "net", "module")
_MAX_DEPTH = 32
_MAX_NAME_LENGTH = 4096
# A file may hold one tensor or container many times over, as tied layers do.
_MAX_GROWTH = 64


class Contents(NamedTuple):
    tensors: Tensors
    others: list[str]  # The names of what holds no tensor.


def _stored(array: np.ndarray) -> records.StoredTensor:
    data = np.ascontiguousarray(array, array.dtype.newbyteorder("<")).reshape(-1).view(np.uint8)
    name = array.dtype.name
    storage = records.Storage(name, data.size, lambda start, size: data[start : start + size])
    return records.StoredTensor(storage, name, 0, array.shape, records.row_major(array.shape))


def _refuse_if_skipped(value: Any) -> None:
    """It may hold tensors, which must not be left out unnoticed."""
    if isinstance(value, machine.Skipped):
        raise records.CheckpointError(value.reason)


def _children(value: Any) -> Iterable[tuple[Any, Any]]:
    _refuse_if_skipped(value)
    if isinstance(value, argparse.Namespace | SimpleNamespace):
        return vars(value).items()
    if isinstance(value, dict):
        return value.items()
    return enumerate(value) if isinstance(value, list | tuple | deque) else ()


class _Walk:
    def __init__(self, file_bytes: int) -> None:
        self.contents = Contents({}, [])
        self._names_left = 16 * file_bytes + 2**20
        self._bytes_left = _MAX_GROWTH * file_bytes + records.MAX_EXPANSION_BYTES

    def visit(self, value: Any, name: str, depth: int) -> None:
        tensors, others = self.contents
        self._names_left -= 32 + len(name)
        if isinstance(value, np.ndarray) and value.dtype.name in records.DTYPES:
            value = _stored(value)
        if isinstance(value, records.StoredTensor):
            self._add(name or "tensor", value)
        if (
            depth > _MAX_DEPTH
            or len(name) > _MAX_NAME_LENGTH
            or min(self._names_left, self._bytes_left) < 0
        ):
            raise records.CheckpointError("it contains itself, or expands far beyond its size")
        if isinstance(value, records.StoredTensor):
            return
        known, left_out = len(tensors), len(others)
        for key, child in _children(value):
            _refuse_if_skipped(key)
            self.visit(child, f"{name}.{key}" if name else str(key), depth + 1)
        if len(tensors) == known:
            others[left_out:] = [name]

    def _add(self, name: str, tensor: records.StoredTensor) -> None:
        if name in self.contents.tensors:
            raise TorchferryError(f"two tensors would be named {name!r}. Choose a part with --key.")
        if name != name.encode(errors="replace").decode():
            raise records.CheckpointError("a tensor's name is not valid text")
        self.contents.tensors[name] = tensor
        self._bytes_left -= tensor.size


def _part(content: Any, key: str) -> Any:
    """`key` is a path with dots, and a dict's own keys may have dots too."""
    rest = key
    while rest:
        children = {str(name): child for name, child in _children(content)}
        fitting = [name for name in children if f"{rest}.".startswith(f"{name}.")]
        if not fitting:
            choices = ", ".join(list(children)[:10]) or "none"
            raise TorchferryError(f"the checkpoint has no {key!r}. The entries there: {choices}.")
        name = max(fitting, key=len)
        content, rest = children[name], rest[len(name) + 1 :]
    return content


def contents_of(source: Source, key: str | None) -> Contents:
    """Nested tensors are named by their path, with dots."""
    walk = _Walk(sum(file.stat().st_size for file in source.files))
    try:
        walk.visit(_part(source.content, key or ""), "", 0)
    except (ValueError, RecursionError):
        raise records.CheckpointError("one of its keys cannot be written as text") from None
    if not walk.contents.tensors:
        raise TorchferryError(f"{source.files[0]} holds no tensor" + f" under {key!r}" * bool(key))
    return walk.contents


def model_key(source: Source) -> str | None:
    """Where the model is, if this is a training checkpoint."""
    content = source.content if isinstance(source.content, dict) else {}
    return next((key for key in MODEL_KEYS if isinstance(content.get(key), dict)), None)


def read_state_dict(path: str | os.PathLike[str]) -> dict[str, tuple[np.ndarray, str]]:
    """A model's values, each with PyTorch's name for its dtype."""
    with open_checkpoint(Path(path)) as source:
        tensors = contents_of(source, model_key(source)).tensors
        return {name: (tensor.values(), tensor.dtype) for name, tensor in tensors.items()}
