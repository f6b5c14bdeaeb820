"""Marks on PyTorch's storages, which say where a tensor's values came from."""

from __future__ import annotations

from typing import Any, Iterator

import torch

ATTRIBUTE = "torchferry_marks"
# Drawn by the user's code, or by an initialiser, whose algorithm a port need not share.
DRAWN, INITIALISED = 1, 2
# A result is no more exact than the coarsest dtype that it was computed in. Coarsest first.
PRECISIONS = {"bfloat16": 32, "float16": 16, "float32": 8, "float64": 4}
BY_DTYPE = {
    **{getattr(torch, name): mark for name, mark in PRECISIONS.items()},
    torch.complex32: PRECISIONS["float16"],
    torch.complex64: PRECISIONS["float32"],
    torch.complex128: PRECISIONS["float64"],
}


def tensors_in(values: Any) -> Iterator[Any]:
    for value in values:
        if isinstance(value, torch.Tensor):
            yield value
        elif isinstance(value, (list, tuple)):
            yield from tensors_in(value)


def marks_of(tensor: Any) -> int:
    try:
        return int(getattr(tensor.untyped_storage(), ATTRIBUTE, 0))
    except (RuntimeError, ValueError):  # Sparse tensors have no one storage.
        return int(BY_DTYPE.get(tensor.dtype, 0))


def coarsest(marks: int) -> str:
    return next((name for name, mark in PRECISIONS.items() if marks & mark), "")


def mark(tensor: Any, marks: int, overwritten: bool) -> None:
    """Adds to the marks. They replace the old ones if the whole storage has been overwritten."""
    try:
        storage = tensor.untyped_storage()
    except (RuntimeError, ValueError):
        return
    if not overwritten or tensor.numel() * tensor.element_size() != storage.nbytes():
        marks |= getattr(storage, ATTRIBUTE, 0)
    setattr(storage, ATTRIBUTE, marks)


def mark_result(result: Any, marks: int, overwritten: bool) -> None:
    for tensor in tensors_in([result]):
        own = BY_DTYPE.get(tensor.dtype)
        # Masks and indices are exact, whatever they were computed from.
        mark(tensor, marks | own if own else marks & (DRAWN | INITIALISED), overwritten)
