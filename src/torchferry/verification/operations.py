"""Finds the operation where two runs part, from the records of the user's calls and operators."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Literal

from torchferry.verification.compare import Gap, Ruler
from torchferry.verification.result import Operation
from torchferry.workers.wire import Message

Direction = Literal["forward", "backward"]
# The same operation on each side, or one that only the port has.
Pair = tuple[Message | None, Message]


def first_difference(
    ruler: Ruler, original: list[Message], port: list[Message], module: str | None, backward: bool
) -> Operation | None:
    """Looks inside `module` first, since a result that is all rounding may differ anywhere."""
    direction: Direction = "backward" if backward else "forward"
    for inside in (True, False):
        own = [
            [r for r in side if r["module"] == module or not inside] for side in (original, port)
        ]
        pairs = list(_aligned(*own))
        found = _in_values(ruler, pairs, False)
        if found is None and backward:
            found = _in_gradients(ruler, pairs)
        if found := found or _in_values(ruler, pairs, True):
            return _described(found, direction)
    return None


def first_not_finite(records: list[Message]) -> Operation | None:
    """NaN comes first, since an infinity may be a mask that does no harm."""
    for flaw in ("NaN", "infinity"):
        for record in records:
            if _makes(flaw, "value", record["operands"], record["results"]):
                return _described(record, "forward")
        for record in reversed(records):
            if _makes(flaw, "gradient", record["results"], record["operands"]):
                return _described(record, "backward")
    return None


def _makes(flaw: str, key: str, sources: list[Message], products: list[Message]) -> bool:
    before, after = ([each.get(f"{key} flaw") for each in side] for side in (sources, products))
    return flaw in after and flaw not in before


def _aligned(original: list[Message], port: list[Message]) -> Iterator[Pair]:
    """By name and shape. Conversion changes how a call is spelled, but keeps its last word."""
    one, other = [
        [(r["name"].rpartition(".")[2], r["results"][0]["value"].shape) for r in side]
        for side in (original, port)
    ]
    for _, start, end, first, last in SequenceMatcher(
        None, one, other, autojunk=False
    ).get_opcodes():
        twins = original[start:end] if end - start == last - first else [None] * (last - first)
        yield from zip(twins, port[first:last], strict=True)


def _differs(ruler: Ruler, key: str, one: list[Message], other: list[Message], small: bool) -> bool:
    if len(one) != len(other):
        return False
    for expected, actual in zip(one, other, strict=True):
        gap = Gap()
        if key in expected and key in actual:
            gap = ruler.gap(expected[key], actual[key], role="value" if small else "summary")
        elif given := expected.get(key) or actual.get(key):
            gap = Gap(float(given.values.any()))
        if gap.exceeded or expected.get(f"{key} flaw", "") != actual.get(f"{key} flaw", ""):
            return True
    return False


def _in_values(ruler: Ruler, pairs: list[Pair], small: bool) -> Message | None:
    """The first whose result differs, or one of the port's own that spoiled its operands."""
    unpaired: Message | None = None
    for original, port in pairs:
        if original is None:
            unpaired = port
        elif _differs(ruler, "value", original["operands"], port["operands"], small):
            return unpaired or port
        elif _differs(ruler, "value", original["results"], port["results"], small):
            return port
        else:
            unpaired = None
    return unpaired if small else None


def _in_gradients(ruler: Ruler, pairs: list[Pair]) -> Message | None:
    """The last that is given the right gradient, and passes back a wrong one."""
    unpaired: Message | None = None
    for original, port in reversed(pairs):
        if original is None:
            unpaired = unpaired or port
        elif _differs(ruler, "gradient", original["results"], port["results"], False):
            return unpaired or port
        elif _differs(ruler, "gradient", original["operands"], port["operands"], False):
            # An operand that has lost its gradient on the way here is not this one's fault.
            sides = [[each.get("tapped") for each in r["operands"]] for r in (original, port)]
            if sides[0] == sides[1]:
                return port
    return unpaired


def _described(record: Message, direction: Direction) -> Operation:
    inputs = [repr(operand["value"]) for operand in record["operands"]]
    return Operation(record["name"], direction, record["place"][0], record["place"][1], inputs)
