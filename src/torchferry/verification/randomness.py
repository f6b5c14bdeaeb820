"""Judges what random draws leave behind: starting weights, and draws that did not line up."""

from collections.abc import Iterator

import numpy as np

from torchferry.verification.compare import Gap, Ruler, names_in
from torchferry.verification.verdict import describe_place
from torchferry.verification.worker.project import Place
from torchferry.workers.compare import widened
from torchferry.workers.wire import Array, Message

# A model has thousands of tensors and none may be accused, so each test errs this rarely.
CHANCE = 1e-9
SIGNIFICANCE = 8  # In standard errors.
MIN_SAMPLE = 64
# Two samples that lie this close to a line are the same draws, scaled or shifted.
COLLINEAR, MIN_COLLINEAR = 1e-5, 4


def starting_gaps(
    ruler: Ruler, original: Message, port: Message, lined_up: bool
) -> Iterator[tuple[str, Gap]]:
    """Compares weights before the port is given PyTorch's, which would hide a wrong start.

    Constants and loaded values must match, and so must the user's draws if the two sides have
    `lined_up`. An initialiser may have another algorithm, so only its distribution counts.
    """
    for name in names_in(original["fresh"], port.get("fresh", {})):
        expected, actual = original["state"].get(name), port["state"].get(name)
        gap = ruler.gap(expected, actual)
        if gap.exceeded and gap.kind == "values" and is_free(original["fresh"].get(name), lined_up):
            gap = _distribution_gap(expected, actual)
        yield name, gap


def is_free(drawn: str | None, lined_up: bool) -> bool:
    """Whether a right port may hold other values."""
    return drawn == "initialiser" or (drawn == "user" and not lined_up)


def _distribution_gap(original: Array, port: Array) -> Gap:
    first, second = (widened(array.values.reshape(-1)).real for array in (original, port))
    tests = (_is_rescaled, _has_other_spread, _has_other_distribution)
    if np.isfinite(second).all() and not any(test(first, second) for test in tests):
        return Gap()
    expected, actual = (f"mean {s.mean():.3g} and spread {s.std():.3g}" for s in (first, second))
    return Gap(fault=f"is drawn with {actual} where PyTorch has {expected}")


def _is_rescaled(first: np.ndarray, second: np.ndarray) -> bool:
    """Both sides draw from one stream, so a wrong gain or mean shows even in a few elements."""
    if len(np.unique(first)) < MIN_COLLINEAR:
        return False
    centred = first - first.mean()
    slope = centred @ second / (centred @ centred)
    if np.std(second - slope * first) > COLLINEAR * second.std():
        return False
    mirrored = abs(slope + 1) < 1e-3  # A symmetric distribution stays the same.
    return not mirrored


def _has_other_spread(first: np.ndarray, second: np.ndarray) -> bool:
    """By the tail of the ratio of two spreads, which falls as its power."""
    freedom = min(np.count_nonzero(first), first.size - 1)
    if freedom < 1:
        return False
    limit = 2 * CHANCE ** (-1 / freedom)
    low, high = sorted((first.std(), second.std()))
    return bool(high > limit * low or abs(first.mean() - second.mean()) > limit * (low + high))


def _has_other_distribution(first: np.ndarray, second: np.ndarray) -> bool:
    count = first.size
    if count < MIN_SAMPLE:
        return False
    for one, other in ((first, second), (first**2, second**2)):
        if abs(one.mean() - other.mean()) > SIGNIFICANCE * np.sqrt(
            (one.var() + other.var()) / count
        ):
            return True
    # Kolmogorov and Smirnov's test. The slack is for equal values that were rounded differently.
    slack = 1e-5 * np.abs(first).max()
    first, second = np.sort(first), np.sort(second)
    apart = max(
        (np.arange(1, count + 1) - np.searchsorted(other, one + slack, "right")).max()
        for one, other in ((first, second), (second, first))
    )
    return bool(apart > np.sqrt(count * np.log(2 / CHANCE)))


def line_up(original: Message, port: Message) -> bool:
    """Whether both sides made the same draws, and shared them all."""
    surplus = surplus_draw(original, port) or surplus_draw(port, original)
    return not (surplus or original["unshared"])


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
