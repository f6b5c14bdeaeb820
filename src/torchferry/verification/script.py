"""`verify --script`: runs both scripts side by side, and compares them at every step."""

import itertools
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from torchferry.errors import TorchferryError
from torchferry.verification import blame, randomness
from torchferry.verification.compare import Gap, Ruler, names_in, size, worst
from torchferry.verification.result import Divergence, Step
from torchferry.verification.sides import Breakdown, SideRun
from torchferry.verification.verdict import Verdict, located
from torchferry.verification.worker.values import PRECISION
from torchferry.workers.compare import widened
from torchferry.workers.wire import Array, Message

LOSS = "<loss>"
OUTPUTS = "<outputs>"
# A weight that has barely moved still carries this many units of rounding.
ROUNDING_UNITS = 8
# A first difference of this size is not worth a second nudged run.
BEYOND_ROUNDING = 0.3
# Steps that still run after a divergence, to show where the curves go.
AFTERMATH = 20
ACTIONS = {
    "start": "started to use a model",
    "step": "took a training step",
    "calls": "went on without a training step",
    "end": "ended",
}
# Starts one more run of a side, with changes to its job.
Launch = Callable[..., SideRun]


@dataclass
class Replica:
    """A second run of one side, started only when a difference needs explaining."""

    worker: SideRun
    seen: int = 0
    event: Message | None = None

    def at(self, position: int, replies: dict[int, Message]) -> Message | None:
        """Its event of that number, or None if it broke down on the way."""
        while self.seen < position and (self.event is not None or not self.seen):
            if self.seen:
                self.worker.send({"do": "go", **replies.get(self.seen, {})})
            self.seen += 1
            try:
                self.event = self.worker.receive()
            except Breakdown:
                self.event = None
        return self.event


class ScriptComparison:
    def __init__(
        self,
        original: SideRun,
        port: SideRun,
        launch: Launch,
        ruler: Ruler,
        verdict: Verdict,
        on_step: Callable[[Step], None] | None,
    ) -> None:
        self.original, self.port, self.launch = original, port, launch
        self.ruler, self.verdict, self.on_step = ruler, verdict, on_step
        self.steps = verdict.result.steps
        self.modules = blame.Modules()
        self.position = 0
        self.start: dict[str, Array] = {}
        self.replies: dict[int, Message] = {}
        self.controls: dict[int, Replica] = {}
        self.excused = False
        self.noise: dict[str, float] = {}
        self.loss_scale = 0.0
        self.loss_dtype = "float32"
        self.unshared: Message = {}
        self.surplus: tuple[int, tuple[str, int] | None] | None = None
        self.draw_hint = ""
        self.compared_calls = False
        self.stopped = False

    def run(self, limit: int | None) -> None:
        try:
            while not self.stopped:
                self._advance(limit)
        except Breakdown as breakdown:
            self.verdict.diverge(replace(breakdown.divergence, step=len(self.steps) + 1))

    def _advance(self, limit: int | None) -> None:
        original = self.original.receive()
        port = self.port.receive(self.original)
        self.position += 1
        event = original["event"]
        if event != "start":
            self._note_draws(original, port)
            for path, place in original["escaped"].items():
                message = f"Both sides write {path}, which is outside their scratch copies. "
                message += "If the script reads it back, it may get the other side's"
                self.verdict.warn("verify-shared-file", message, place)
        if event != port["event"]:
            self._part_ways(original, port)
        elif event == "start":
            self._share_start(original, port)
        else:
            self._compare(original, port)
        divergence = self.verdict.result.first_divergence
        if divergence is not None:
            aftermath = (divergence.step or 0) + AFTERMATH
            limit = min(limit or aftermath, aftermath)
            self.stopped |= divergence.kind != "values" or event == "calls"
        if event == "end" and not self.verdict.diverged:
            self._conclude()
        self.stopped |= event == "end" or (limit is not None and len(self.steps) >= limit)
        if not self.stopped:
            self.original.send({"do": "go"})
            self.port.send({"do": "go", **self.replies.get(self.position, {})})

    def _note_draws(self, original: Message, port: Message) -> None:
        self.unshared = self.unshared or original["unshared"]
        if port["event"] != "start":
            self.surplus = self.surplus or randomness.surplus_draw(original, port)
            self.draw_hint = self.draw_hint or randomness.hint(original, port)

    def _part_ways(self, original: Message, port: Message) -> None:
        self.stopped = True
        if self.verdict.diverged:
            return
        actions = ACTIONS[port["event"]], ACTIONS[original["event"]]
        divergence = Divergence("structure", "The port {} where the original {}".format(*actions))
        divergence = located(divergence, port.get("place"), original.get("place"))
        control = self._control_event()
        if control is not None and control["event"] != original["event"]:
            self._warn_unstable("the course of the original, so the comparison ends there")
        else:
            self._diverge(divergence, len(self.steps) + 1, port)

    def _share_start(self, original: Message, port: Message) -> None:
        self.modules.learn(original["modules"], port["modules"])
        self.ruler.computes_in(original["state"].values())
        self.start.update(original["state"])
        for name, gap in randomness.starting_gaps(self.ruler, original, port):
            if gap.exceeded and not gap.fault and self.steps:
                # A model that appears in mid-training starts from weights that have drifted.
                nudged = (self._control_event() or {}).get("state", {}).get(name)
                gap = gap.beside(self.ruler.gap(original["state"][name], nudged))
            if gap.exceeded:
                divergence = gap.divergence(f"At its first use, {name}", name)
                divergence = self.modules.blame(blame.owner_of(name), divergence)
                self.verdict.diverge(replace(divergence, step=len(self.steps)))
        if not self.verdict.diverged:
            self.replies[self.position] = {"weights": original["state"]}

    def _compare(self, original: Message, port: Message) -> None:
        self.modules.learn(original["calls"], port["calls"])
        self.compared_calls |= bool(original["calls"])
        if original.get("loss") is not None and math.isfinite(original["loss"]):
            self.loss_dtype = original["loss_dtype"]
            self.loss_scale = max(self.loss_scale, abs(original["loss"]))
        elif original.get("loss") is not None:
            message = "The original's loss is not finite, so a fault could hide from there on"
            self.verdict.not_compared("verify-not-finite", message, original["loss_place"])
        gaps = dict(self._gaps(original, port))
        controls = []
        if not self.verdict.diverged and any(g.exceeded and not g.fault for g in gaps.values()):
            controls = self._allow_for_rounding(original, gaps)
        number = len(self.steps) + 1
        if original["event"] == "step":
            error = _overall([gap for name, gap in gaps.items() if name not in (LOSS, OUTPUTS)])
            self.steps.append(Step(number, original["loss"], port["loss"], error))
            if self.on_step:
                self.on_step(self.steps[-1])
        if not self.verdict.diverged and worst(gaps.values()).exceeded:
            divergence = self._locate(original, port, controls, gaps)
            self._diverge(divergence, number if original["event"] == "step" else number - 1, port)

    def _gaps(self, original: Message, other: Message) -> Iterator[tuple[str, Gap]]:
        if original["event"] == "step":
            yield LOSS, self._loss_gap(original["loss"], other["loss"])
        outermost = [
            [call for call in side["calls"] if not call["depth"]] for side in (original, other)
        ]
        path = blame.edges(self.ruler, outermost[0], outermost[1], whole=True)
        gap = worst(edge.gap for edge in path if not edge.entering)
        yield OUTPUTS, replace(gap, distance=gap.error, scale=1.0)
        for name in names_in(original["state"], other["state"]):
            yield (
                name,
                self._weight_gap(name, original["state"].get(name), other["state"].get(name)),
            )

    def _loss_gap(self, expected: float | None, actual: float | None) -> Gap:
        """Absolute, or relative for a run whose losses are all below 1 or for one above 10."""
        if expected is None or actual is None:
            return Gap(fault="exists on one side only" if expected != actual else "")
        dtype = self.loss_dtype
        gap = self.ruler.gap(Array(np.array(expected), dtype), Array(np.array(actual), dtype))
        return replace(gap, scale=max(min(self.loss_scale, 1.0), abs(expected) / 10))

    def _weight_gap(self, name: str, expected: Array | None, actual: Array | None) -> Gap:
        """Relative to how far the weight has moved: beside its size, an update is too small."""
        gap = self.ruler.gap(expected, actual, whole=True)
        start = self.start.get(name)
        if not gap.distance or not gap.tolerance or start is None or expected is None:
            return gap
        if start.shape != expected.shape or not np.isfinite(start.values).all():
            return gap
        moved = size(widened(expected.values) - start.values, whole=True)
        rounding = ROUNDING_UNITS * PRECISION.get(expected.dtype, 0) * gap.scale
        return replace(gap, scale=moved + rounding / gap.tolerance)

    def _control_event(self, nudge: int = 1) -> Message | None:
        if nudge not in self.controls:
            self.controls[nudge] = Replica(self.launch("original", nudge=nudge))
        return self.controls[nudge].at(self.position, {})

    def _allow_for_rounding(self, original: Message, gaps: dict[str, Gap]) -> list[Message]:
        """Widens `gaps` by PyTorch's distance from itself, when started from nudged weights.

        The nudges go opposite ways, so a ReLU that rounding tipped in the port tips in one of them.
        """
        controls = []
        for nudge in (1, 2):
            control = self._control_event(nudge)
            if control is not None and control["event"] == original["event"]:
                controls.append(control)
                for name, gap in self._gaps(original, control):
                    self.noise[name] = max(self.noise.get(name, 0.0), gap.distance)
            for name, gap in gaps.items():
                gaps[name] = replace(gap, noise=self.noise.get(name, 0.0))
            furthest = worst(gaps.values())
            if not furthest.exceeded:
                break
            if nudge == 2 or (furthest.error > BEYOND_ROUNDING and not self.excused):
                return controls
        self.excused = True
        if gaps.get(LOSS, Gap()).excused:
            self._warn_unstable("the original's loss by about as much as the port differs")
        self.verdict.note(
            "verify-rounding",
            "Some differences are beyond the tolerance, but of the size of those between PyTorch "
            "and a second PyTorch run whose starting weights differ by a rounding error",
        )
        return controls

    def _warn_unstable(self, what: str) -> None:
        if all(finding.code != "verify-unstable" for finding in self.verdict.result.findings):
            message = f"From step {len(self.steps) + 1}, rounding alone changes {what}. "
            message += "A fault that starts later could hide"
            self.verdict.not_compared("verify-unstable", message)

    def _locate(
        self, original: Message, port: Message, controls: list[Message], gaps: dict[str, Gap]
    ) -> Divergence:
        beyond = {name: gap for name, gap in gaps.items() if gap.exceeded}
        nudged = [control["calls"] for control in controls]
        path = blame.edges(self.ruler, original["calls"], port["calls"], nudged, whole=True)
        name = next((name for name in beyond if name not in (LOSS, OUTPUTS)), None)
        found = blame.in_forward(path)
        if found is None and LOSS in beyond:
            found = self.modules.blame("", beyond[LOSS].divergence("The loss"))
            found = located(found, port["loss_place"], original["loss_place"])
        if found is not None:
            also = f". The first weight to differ is {name}" if name else ""
            return replace(found, message=found.message + also, tensor=name)
        if name is None:
            return self.modules.blame("", beyond[OUTPUTS].divergence("The model's output"))
        return self._locate_in_update(original, port, name, beyond[name])

    def _locate_in_update(
        self, original: Message, port: Message, name: str, gap: Gap
    ) -> Divergence:
        """The forward pass matched, so either a gradient is wrong or what was done with it."""
        expected, actual = self.original.ask("gradients"), self.port.ask("gradients")
        divergence = gap.divergence(f"After the update, {name}", name)
        divergence = self.modules.blame(blame.owner_of(name), divergence)
        if name not in expected:
            return divergence
        gradient = self.ruler.gap(expected[name], actual.get(name), whole=True)
        if gradient.exceeded:
            cause = gradient.divergence("Its gradient").message
            return replace(divergence, message=f"{divergence.message}. {cause}")
        message = f"{divergence.message}. Its gradient matches, so look at the optimizer"
        divergence = replace(divergence, message=message)
        return located(divergence, port.get("place"), original.get("place"))

    def _diverge(self, divergence: Divergence, step: int, port: Message) -> None:
        """Reports it, unless a draw that the two sides could not share explains it."""
        if self.unshared:
            what, place = next(iter(self.unshared.items()))
        elif self.surplus and not self._port_repeats(port):
            what, place = "the target's own generator", self.surplus[1]
        else:
            message = divergence.message + self.draw_hint
            self.verdict.diverge(replace(divergence, message=message, step=step))
            return
        self.stopped = True
        message = f"Draws from {what} cannot be shared, so the comparison ends at step {step}"
        self.verdict.not_compared("verify-random", message, place)

    def _port_repeats(self, port: Message) -> bool:
        """Whether the port does the same when only the target's own generator is changed."""
        again = Replica(self.launch("port", native_seed=1)).at(self.position, self.replies)
        if again is None or port["event"] == "start":
            return True
        if again["event"] != port["event"]:
            return False
        return not worst(gap for _, gap in self._gaps(port, again)).exceeded

    def _conclude(self) -> None:
        """A script that trains nothing is also judged by what it prints."""
        if self.steps:
            return
        printed = self.original.printed(), self.port.printed()
        if not self.compared_calls and not printed[0].strip():
            raise TorchferryError(
                "--script: the script took no training step, called no module and printed "
                "nothing, so there is nothing to compare"
            )
        message = "The script took no training step, so its modules' outputs are compared"
        self.verdict.note("verify-no-steps", message)
        difference = _first_difference(*printed)
        if difference or not self.compared_calls:
            # Times and addresses differ between any two runs, so this is for a person to judge.
            what = f"The scripts print different text: {difference}" if difference else ""
            self.verdict.not_compared(
                "verify-printed", what or "The script calls no module; only its text is compared"
            )
        else:
            self.verdict.note("verify-printed", "Both scripts print the same text")


def _overall(gaps: list[Gap]) -> float:
    """The error of all these weights, taken as one vector."""
    if any(gap.fault for gap in gaps):
        return math.inf
    distance = math.hypot(*(gap.distance for gap in gaps))
    return Gap(distance, math.hypot(*(gap.scale for gap in gaps if gap.distance))).error


def _first_difference(original: str, port: str) -> str:
    """The first lines that differ in more than a memory address."""
    sides = [re.sub(r"0x[0-9a-f]+", "0x", text).splitlines() for text in (original, port)]
    for expected, actual in itertools.zip_longest(*sides, fillvalue=""):
        if expected != actual:
            return f"{actual[:80]!r} where the original has {expected[:80]!r}"
    return ""
