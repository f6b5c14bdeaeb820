"""Finds the module where two runs part, from the records of their module calls.

If a module's inputs match and its outputs do not, the fault is in that module. If its inputs
already differ, the fault is in the code of its parent. Gradients are the same, read backwards.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from torchferry.verification.compare import Gap, Ruler, worst
from torchferry.verification.result import Divergence, Operation
from torchferry.verification.verdict import in_module, located
from torchferry.workers.wire import Array, Message

# An error this far above all before it is the start of a fault, even if still within tolerance.
JUMP = 30


@dataclass(frozen=True)
class Edge:
    """The entry to a module or the exit from it, as each side saw it."""

    original: Message
    port: Message
    gap: Gap

    @property
    def entering(self) -> bool:
        return bool(self.original["edge"] == "in")

    def blame_module(self, divergence: Divergence) -> Divergence:
        places = [event["defined"] or event["called"] for event in (self.port, self.original)]
        return located(in_module(divergence, self.original), *places)

    def blame_caller(self, divergence: Divergence) -> Divergence:
        divergence = in_module(divergence, self.original["parent"] or self.original)
        return located(divergence, self.port["called"], self.original["called"])


def _keyed(events: list[Message]) -> Iterator[tuple[tuple[str, str, int], Message]]:
    seen: Counter[tuple[str, str]] = Counter()
    for event in events:
        key = event["module"], event["edge"]
        seen[key] += 1
        yield (*key, seen[key]), event


def paired(
    original: list[Message], port: list[Message]
) -> Iterator[tuple[tuple[str, str, int], Message, Message]]:
    """The events that both sides have. A built-in layer may be made of other parts in a port."""
    ported = dict(_keyed(port))
    return ((key, event, ported[key]) for key, event in _keyed(original) if key in ported)


def edges(
    ruler: Ruler,
    original: list[Message],
    port: list[Message],
    controls: Sequence[list[Message]] = (),
    field: str = "values",
    whole: bool = False,
) -> list[Edge]:
    nudged, found = [dict(_keyed(events)) for events in controls], []
    for key, event, twin in paired(original, port):
        gaps = []
        for path, expected in event[field].items():
            if isinstance(expected, Array) and isinstance(twin[field].get(path), Array):
                gap = ruler.gap(expected, twin[field][path], whole)
                for control in nudged:
                    if key in control and (gap.exceeded or gap.excused):
                        gap = gap.beside(ruler.gap(expected, control[key][field].get(path), whole))
                gaps.append(gap)
        found.append(Edge(event, twin, worst(gaps)))
    return found


def origin(path: Sequence[Edge]) -> Edge | None:
    """The edge where the error that first exceeds its tolerance began."""
    first = next((edge for edge in path if edge.gap.exceeded), None)
    if first is None or first.gap.fault:
        return first
    earlier = 1e-3 * first.gap.tolerance
    for edge in path:
        error = 0 if edge.gap.excused else edge.gap.error
        if edge is first or (error > JUMP * earlier and error * JUMP > first.gap.error):
            return edge
        earlier = max(earlier, error)
    return first


def name_of(event: Message) -> str:
    return f"{event['module']} ({event['class']})" if event["module"] else event["class"]


def in_forward(path: Sequence[Edge]) -> Divergence | None:
    edge = origin(path)
    if edge is None:
        return None
    name = name_of(edge.original)
    if edge.entering:
        return edge.blame_caller(edge.gap.divergence(f"The input passed to {name}"))
    return edge.blame_module(edge.gap.divergence(f"The output of {name}"))


def in_backward(path: Sequence[Edge], parameters: dict[str, Gap]) -> Divergence | None:
    """`path` holds the gaps in gradients, and `parameters` those in parameters' gradients."""
    backwards = list(reversed(path))
    edge = origin(backwards)
    # A module that is called several times has its gradients only when the first call is undone.
    complete = {e.original["module"]: e for e in backwards if e.entering}
    for candidate in backwards:
        if candidate is edge:
            break
        module = candidate.original["module"]
        for name, gap in parameters.items():
            if complete.get(module) is candidate and gap.exceeded and owner_of(name) == module:
                return candidate.blame_module(gap.divergence(f"The gradient of {name}", name))
    if edge is None:
        return None
    name = name_of(edge.original)
    if edge.entering:
        return edge.blame_module(edge.gap.divergence(f"The gradient that {name} passes back"))
    return edge.blame_caller(edge.gap.divergence(f"The gradient passed back to {name}"))


def sentence(operation: Operation | None) -> str:
    return f". It begins in {operation}" if operation else ""


def owner_of(tensor: str) -> str:
    return tensor.rpartition(".")[0]


class Modules:
    """Each side's modules by name, with the best line that is known for each."""

    def __init__(self) -> None:
        self._sides: tuple[dict[str, Message], dict[str, Message]] = ({}, {})

    def learn(self, original: list[Message], port: list[Message]) -> None:
        """Takes labels, or the events of calls, which also say where a layer is called."""
        for known, events in zip(self._sides, (original, port), strict=True):
            for event in events:
                if not known.get(event["module"], {}).get("place"):
                    place = event["defined"] or event.get("called")
                    known[event["module"]] = {"class": event["class"], "place": place}

    def blame(self, module: str, divergence: Divergence) -> Divergence:
        original, port = self._sides
        if module in original:
            divergence = replace(divergence, module=module, class_name=original[module]["class"])
        while module and not original.get(module, {}).get("place"):
            module = owner_of(module)
        places = [side.get(module, {}).get("place") for side in (port, original)]
        return located(divergence, *places)
