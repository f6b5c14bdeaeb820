"""Measures how far a run of a script is from the original, at one of its pauses."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from torchferry.verification import blame
from torchferry.verification.compare import UNITS, Gap, Ruler, names_in, size
from torchferry.verification.replicas import Track
from torchferry.workers.wire import Array, Message

Key = tuple[str, str]  # The kind of result, and its name.
LOSS = ("loss", "")
# The units of rounding that a weight carries, however little it moves. Each step adds one.
ROUNDING_UNITS = 8
UPDATE_UNITS = 2


def is_idle(name: str) -> bool:
    """Such a model may be alive on one side only, since garbage is collected at other times."""
    return "@" in name.partition(".")[0]


class StepGaps:
    def __init__(self, ruler: Ruler) -> None:
        self.ruler = ruler
        self.start: dict[str, Array] = {}
        self.steps = 0
        self._loss_scale = 0.0

    def note(self, original: Message) -> None:
        self.ruler.note_exports(original)
        self.start.update((name, original["state"][name]) for name in original.get("fresh", {}))
        self.steps += original["event"] == "step"
        if original["loss"] is not None and math.isfinite(original["loss"]):
            self._loss_scale = max(self._loss_scale, abs(original["loss"]))

    def between(
        self, original: Track, other: Track, kinds: set[str] | None = None
    ) -> dict[Key, Gap]:
        """In the order in which one thing causes the next. `kinds` narrows it to those."""
        measures = {
            "output": self._outputs,
            "loss": self._loss,
            "gradient": self._gradients,
            "weight": self._weights,
            "update": self._updates,
            "optimizer": self._held,
            "attribute": self._held,
        }
        return {
            (kind, name): gap
            for kind, measure in measures.items()
            if kinds is None or kind in kinds
            for name, gap in measure(original, other, kind)
        }

    def _outputs(self, original: Track, other: Track, _: str) -> Iterator[tuple[str, Gap]]:
        outermost = [
            [call for call in side.event["calls"] if not call["depth"] and call["edge"] == "out"]
            for side in (original, other)
        ]
        for (module, _, count), expected, actual in blame.paired(*outermost):
            for path, gap in self.ruler.value_gaps(expected["values"], actual["values"], True):
                yield (
                    f"output{path} of {module or 'the model'}" + f" in call {count}" * (count > 1),
                    gap,
                )

    def _loss(self, original: Track, other: Track, _: str) -> Iterator[tuple[str, Gap]]:
        """Absolute, or relative for a run whose losses are all below 1 or for one above 10."""
        expected, actual = original.event["loss"], other.event["loss"]
        if original.event["event"] not in ("gradients", "step") or expected is actual is None:
            return
        if expected is None or actual is None:
            yield "", Gap(fault="exists on one side only")
            return
        dtype = original.event["loss_dtype"]
        gap = self.ruler.gap(Array(expected, dtype), Array(actual, dtype))
        yield "", replace(gap, scale=max(min(self._loss_scale, 1.0), abs(expected) / 10))

    def _gradients(self, original: Track, other: Track, _: str) -> Iterator[tuple[str, Gap]]:
        expected, actual = (side.event.get("gradients", {}) for side in (original, other))
        yield from self.ruler.gradient_gaps(expected, actual, whole=True).items()

    def _weights(self, original: Track, other: Track, _: str) -> Iterator[tuple[str, Gap]]:
        """Relative to how far the weight has moved: beside its size, an update is too small."""
        for name, expected, actual in _known_weights(original, other):
            gap = self.ruler.gap(expected, actual, whole=True)
            if gap.distance and gap.tolerance and _fit(expected, self.start.get(name)):
                moved = size(_change(expected, self.start[name]), whole=True)
                rounding = _rounding(expected, ROUNDING_UNITS + self.steps) * gap.scale
                gap = replace(gap, scale=moved + rounding / gap.tolerance)
            yield name, gap

    def _updates(self, original: Track, other: Track, _: str) -> Iterator[tuple[str, Gap]]:
        """The change since the last pause. Late in a run, the distance from the start hides it."""
        for name, expected, actual in _known_weights(original, other):
            if name not in original.before or name not in other.before or expected is None:
                continue
            before = original.before[name], other.before[name]
            if not expected.inexact or not _fit(expected, actual, *before):
                continue
            right, ported = (
                Array(_change(now, then), now.dtype, now.shape, now.computed_in)
                for now, then in zip((expected, actual), before, strict=True)
            )
            gap = self.ruler.gap(right, ported, whole=True)
            if gap.distance:
                rounding = _rounding(expected, UPDATE_UNITS) * size(expected.values, whole=True)
                yield name, replace(gap, scale=gap.scale + rounding / gap.tolerance)

    def _held(self, original: Track, other: Track, kind: str) -> Iterator[tuple[str, Gap]]:
        return self.ruler.held_gaps(original.event.get(kind, {}), other.event.get(kind, {}), True)


def _known_weights(original: Track, other: Track) -> Iterator[tuple[str, Array, Array]]:
    """All but those that appear at this pause, and are judged as starting weights."""
    expected, actual = original.event.get("state", {}), other.event.get("state", {})
    for name in names_in(expected, actual):
        one_sided = is_idle(name) and (name not in expected or name not in actual)
        if name not in original.event["fresh"] and not one_sided:
            yield name, expected.get(name), actual.get(name)


def _change(now: Array, then: Array) -> np.ndarray:
    return np.subtract(
        now.values,
        then.values,
        dtype=np.result_type(now.values.dtype, then.values.dtype, np.float32),
    )


def _fit(first: Array, *others: Array | None) -> bool:
    """Whether differences between these can be taken."""
    return all(
        array is not None
        and array.values.shape == first.values.shape
        and bool(np.isfinite(array.values).all())
        for array in (first, *others)
    )


def _rounding(array: Array, units: int) -> float:
    """A half-precision weight has so few digits that one unit is already a large share."""
    unit = UNITS.get(array.dtype, UNITS["float32"])
    return unit * units if unit <= UNITS["float32"] else unit / 2


def overall(gaps: dict[Key, Gap]) -> float:
    """The error of all weights, taken as one vector."""
    weights = [gap for (kind, _), gap in gaps.items() if kind == "weight"]
    if any(gap.fault for gap in weights):
        return math.inf
    distance = math.hypot(*(gap.distance for gap in weights))
    return Gap(distance, math.hypot(*(gap.scale for gap in weights if gap.distance))).error
