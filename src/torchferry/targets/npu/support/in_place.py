"""PyTorch's private in-place operations, one tensor at a time."""

from collections.abc import Sequence
from typing import Any

import torch


def _pairs(tensors: Sequence[Any], others: Sequence[Any]) -> list[tuple[Any, Any]]:
    if len(tensors) != len(others):
        raise RuntimeError(f"The lists must be equally long, got {len(tensors)} and {len(others)}")
    return [(tensor, others[index]) for index, tensor in enumerate(tensors)]


def foreach_pow_(self: Sequence[Any], exponent: Any) -> Sequence[Any]:
    exponents = exponent if isinstance(exponent, (list, tuple)) else [exponent] * len(self)
    for tensor, power in _pairs(self, exponents):
        tensor.pow_(power)
    return self


def foreach_tanh_(self: Sequence[Any]) -> Sequence[Any]:
    for tensor in self:
        tensor.tanh_()
    return self


def foreach_copy_(
    self: Sequence[Any], src: Sequence[Any], non_blocking: bool = False
) -> Sequence[Any]:
    for tensor, source in _pairs(self, src):
        tensor.copy_(source, non_blocking)
    return self


def amp_update_scale_(
    input: Any,
    growth_tracker: Any,
    found_inf: Any,
    scale_growth_factor: float,
    scale_backoff_factor: float,
    growth_interval: int,
) -> Any:
    """Has no branch on a value, so the host never waits for the device."""
    overflowed = found_inf.ne(0).reshape(())
    streak = growth_tracker.add(1).reshape(())
    is_due = streak.eq(growth_interval)
    grown = input.mul(scale_growth_factor)
    grown = torch.where(is_due.logical_and(grown.isfinite()), grown, input)
    input.copy_(torch.where(overflowed, input.mul(scale_backoff_factor), grown))
    growth_tracker.copy_(torch.where(overflowed.logical_or(is_due), 0, streak))
    return input
