"""Takes a sample's gradients one at a time. Kernels often go wrong when some are not wanted.

PyTorch need not run again: a gradient is the same whichever others are taken with it.
"""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any, Callable, Iterator

from .observe import Observer
from .samples import Sample
from .unspecified import RULES

MOST_PER_SAMPLE = 8
# Code that trains, or that makes or thaws parameters, gives other results in PyTorch too.
_MANAGES_GRADIENTS = re.compile(r"\.(backward|requires_grad_|register_parameter|append)\(")


class _Frozen(Observer):
    """Nothing but the chosen tensor requires a gradient."""

    def __init__(self, harness: Any, chosen: str) -> None:
        super().__init__(harness)
        self._chosen = chosen

    def _layer(self, sample: Sample, build: Callable[..., Any]) -> Any:
        layer = super()._layer(sample, build)
        for name, parameter in self.harness.layer_parameters(layer).items():
            self.harness.track(parameter, f"layer.{name}" == self._chosen)
        return layer


class _Unasked(Observer):
    """The others require a gradient, and the backward pass is not asked for them."""

    def __init__(self, harness: Any, chosen: str) -> None:
        super().__init__(harness)
        self._chosen = chosen
        self._parameters: dict[str, Any] = {}

    def _layer(self, sample: Sample, build: Callable[..., Any]) -> Any:
        layer = super()._layer(sample, build)
        found = self.harness.layer_parameters(layer)
        self._parameters = {f"layer.{name}": parameter for name, parameter in found.items()}
        return layer

    def _backward(self, roots: list[Any], weights: list[Any], leaves: dict[str, Any]) -> None:
        self.harness.backward(roots, weights, [{**leaves, **self._parameters}[self._chosen]])


def _owner(label: str) -> str | None:
    """The tensor whose gradient this label names."""
    return label.split(": ")[-1][: -len(".grad")] if label.endswith(".grad") else None


def variants(harness: Any, sample: Sample) -> Iterator[tuple[str, Observer, Sample]]:
    """What to call each further run, who observes it, and what it should give."""
    owners = list(dict.fromkeys(filter(None, map(_owner, sample.expected))))
    if len(owners) < 2 or RULES[sample.rule].random or _MANAGES_GRADIENTS.search(sample.body):
        return
    for chosen in owners[:: -(-len(owners) // MOST_PER_SAMPLE)]:
        kept = {k: v for k, v in sample.expected.items() if _owner(k) in (None, chosen)}
        alone = replace(sample, expected=kept)
        tracked = tuple(name for name in sample.tracked if name == chosen)
        yield f"all but {chosen} frozen", _Frozen(harness, chosen), replace(alone, tracked=tracked)
        yield f"inputs=[{chosen}]", _Unasked(harness, chosen), alone
