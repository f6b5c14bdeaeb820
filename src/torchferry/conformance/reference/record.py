"""Runs a sample on PyTorch, and stores in it what PyTorch did."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import torch

from torchferry.conformance.reference.render import OBSERVER
from torchferry.conformance.worker.judge import TOLERANCES, typical
from torchferry.conformance.worker.samples import Sample
from torchferry.workers.wire import Array

NARROW = ("float32", "float16", "bfloat16")
# Beyond this share of a typical element, a gap to float64 is a jump (floor, argmax), not rounding.
ROUNDING_LIMIT = 1e-2


@cache
def _function(source: str) -> Any:
    scope: dict[str, Any] = {"torch": torch}
    exec(f"def function{source}" if source else "function = None", scope)
    return scope["function"]


def record(sample: Sample) -> None:
    """Raises whatever PyTorch raises, if it does not take the sample."""
    call, build = map(_function, sample.functions())
    torch.default_generator.manual_seed(sample.rank)
    if sample.layer:
        sample.state = _starting_state(sample, call, build)
    try:
        sample.expected = OBSERVER.observe(sample, call, build, seed=0)
    except RuntimeError:
        if not sample.differentiate or sample.origin == "own":
            raise
        sample.differentiate = False  # PyTorch may lack only the derivative.
        sample.expected = OBSERVER.observe(sample, call, build, seed=0)
    drew = not torch.equal(torch.get_rng_state(), _state_after_seeding())
    if drew and sample.origin != "own":
        sample.rule = "random"
    elif not drew and sample.rule != "uninitialised":
        sample.rounding = _rounding(sample, call, build)


@cache
def _state_after_seeding() -> torch.Tensor:
    return torch.Generator().manual_seed(0).get_state()


def _starting_state(sample: Sample, call: Any, build: Any) -> dict[str, Array]:
    layer = build(*map(OBSERVER.tensor, sample.layer_inputs.values()))
    if any(map(torch.nn.parameter.is_lazy, layer.state_dict().values())):
        call(layer, *map(OBSERVER.tensor, sample.calls[0]))
    state = {}
    for key, value in layer.state_dict().items():
        # A scale of 1 or a bias of 0 would hide a layer that ignores it.
        if value.is_floating_point() and value.unique().numel() == 1:
            value = value + torch.rand_like(value) / 2
        state[key] = OBSERVER.read(value)
    return state


def _widen(array: Array) -> Array:
    return Array(array.values.astype("float64")) if array.dtype in NARROW else array


def _rounding(sample: Sample, call: Any, build: Any) -> dict[str, float]:
    """How far PyTorch's answer is from its own float64 answer: large where ill-conditioned."""
    calls = [list(map(_widen, arrays)) for arrays in sample.calls]
    if calls == sample.calls:
        return {}
    wide = replace(sample, calls=calls)
    try:
        exact = OBSERVER.observe(wide, call, lambda *inputs: build(*inputs).double(), seed=0)
    except Exception:  # The source names a narrow dtype, so the plain tolerance stands.
        return {}
    allowances = {
        label: _allowance(value, exact[label])
        for label, value in sample.expected.items()
        if isinstance(value, Array) and isinstance(exact.get(label), Array)
        if value.dtype in TOLERANCES and value.shape == exact[label].shape
    }
    return {label: allowance for label, allowance in allowances.items() if allowance}


def _allowance(narrow: Array, exact: Array) -> float:
    """Enough for another order of sums, and for the exact answer, to count as a match."""
    values = narrow.values.ravel()
    gaps = abs(exact.values.ravel() - values)
    rounded = (gaps > 0) & (gaps < ROUNDING_LIMIT * typical(values))
    if not rounded.any():
        return 0.0
    median = np.sort(gaps[rounded])[(rounded.sum() - 1) // 2]
    beyond_tolerance = gaps[rounded & (gaps > TOLERANCES[narrow.dtype][0] * abs(values))]
    return float(max(8 * median, 2 * beyond_tolerance.max(initial=0)))
