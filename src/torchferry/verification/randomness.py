"""Judges what random draws leave behind: starting weights, and draws that did not line up."""

from collections.abc import Iterator

import numpy as np

from torchferry.verification.compare import Gap, Ruler, names_in
from torchferry.verification.verdict import describe_place
from torchferry.verification.worker.project import Place
from torchferry.workers.compare import widened
from torchferry.workers.wire import Array, Message

# In standard errors. Far out, because a model has thousands of tensors and none may be accused.
SIGNIFICANCE = 8
MIN_SAMPLE = 64


def starting_gaps(ruler: Ruler, original: Message, port: Message) -> Iterator[tuple[str, Gap]]:
    """Compares weights before the port is given PyTorch's, which would hide a wrong start.

    Constants and loaded values must match. Drawn values need only have the same distribution.
    """
    drawn = set(original["drawn"])
    for name in names_in(original["state"], port["state"]):
        expected, actual = original["state"].get(name), port["state"].get(name)
        gap = ruler.gap(expected, actual)
        if gap.exceeded and name in drawn and gap.kind == "values":
            gap = _distribution_gap(expected, actual)
        yield name, gap


def _distribution_gap(original: Array, port: Array) -> Gap:
    samples = [widened(array.values.reshape(-1)).real for array in (original, port)]
    count = samples[0].size
    if count < MIN_SAMPLE:
        return Gap()
    for power in (1, 2):
        first, second = (sample**power for sample in samples)
        standard_error = np.sqrt((first.var() + second.var()) / count)
        if not abs(first.mean() - second.mean()) <= SIGNIFICANCE * standard_error:
            expected, actual = (f"mean {s.mean():.3g} and spread {s.std():.3g}" for s in samples)
            return Gap(fault=f"is drawn with {actual} where PyTorch has {expected}")
    return Gap()


def surplus_draw(first: Message, second: Message) -> tuple[int, Place] | None:
    """The size and place of a shared draw that `first` made more often than `second`."""
    counts = {(kind, size): count for kind, size, count, _ in second["draws"]}
    for kind, size, count, place in first["draws"]:
        if count > counts.get((kind, size), 0):
            return size, place
    return None


def hint(original: Message, port: Message) -> str:
    """A sentence to add to a mismatch, if the two sides did not make the same draws."""
    for name, sides in (("original", (original, port)), ("port", (port, original))):
        if surplus := surplus_draw(*sides):
            size, place = surplus
            return f". Only the {name} drew {size} random numbers{describe_place(place)}"
    return ""
