"""Runs one call in another dtype."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch

_COMPLEX = {torch.float32: torch.complex64, torch.float64: torch.complex128}


def computed_in(name: str, function: Callable[..., Any], instead_of: str) -> Callable[..., Any]:
    """`function`, with operands cast from one named dtype to the other, and results cast back.

    A call that mixes dtypes, or runs under autocast, is left alone: its result's dtype is
    PyTorch's to choose. Nothing is narrowed on the CPU, which has no need of it.
    """

    dtype, original = getattr(torch, name), getattr(torch, instead_of)
    receiver = getattr(function, "__self__", None)
    if isinstance(receiver, torch.Tensor):
        return partial(
            computed_in(name, getattr(torch.Tensor, function.__name__), instead_of), receiver
        )

    def call(*args: Any, **kwargs: Any) -> Any:
        tensors = _tensors([args, list(kwargs.values())])
        peers = {t.dtype for t in tensors if _is_inexact(t.dtype) or not _is_inexact(original)}
        if peers != {original} or _autocasts(tensors[0].device.type):
            return function(*args, **kwargs)
        if dtype.itemsize < original.itemsize and tensors[0].device.type == "cpu":
            return function(*args, **kwargs)
        if not _is_inexact(dtype):
            _check_range(tensors, dtype)
        cast = _cast(args, {original: dtype})
        result = function(*cast, **{k: _cast(v, {original: dtype}) for k, v in kwargs.items()})
        if not function.__name__.endswith("_"):
            return _cast(result, {dtype: original, _COMPLEX.get(dtype): _COMPLEX.get(original)})
        for tensor, computed in zip(_tensors(args[0]), _tensors(cast[0]), strict=True):
            tensor.copy_(computed)
        return None if result is None else args[0]

    return call


def _is_inexact(dtype: Any) -> bool:
    return bool(dtype.is_floating_point or dtype.is_complex)


def _autocasts(device: str) -> bool:
    return bool(torch.amp.is_autocast_available(device) and torch.is_autocast_enabled(device))


def _check_range(tensors: list[Any], dtype: Any) -> None:
    for tensor in tensors:
        if tensor.itemsize > dtype.itemsize and not tensor.to(dtype).to(tensor.dtype).equal(tensor):
            raise OverflowError(f"This call runs in {dtype} on Ascend, and a value does not fit.")


def _tensors(value: Any) -> list[Any]:
    if isinstance(value, (list, tuple)):
        return [tensor for item in value for tensor in _tensors(item)]
    return [value] if isinstance(value, torch.Tensor) else []


def _cast(value: Any, dtypes: dict[Any, Any]) -> Any:
    if isinstance(value, torch.Tensor):
        return value.to(dtypes.get(value.dtype) or value.dtype)
    if isinstance(value, (list, tuple)):
        return type(value)([_cast(item, dtypes) for item in value])
    return value
