"""`verify --model`: the same weights and inputs on both sides, in each mode and at each size."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from torchferry.errors import TorchferryError
from torchferry.verification import blame, randomness
from torchferry.verification.compare import Gap, Ruler, names_in, worst
from torchferry.verification.inputs import Inputs
from torchferry.verification.result import Case, Divergence, Layer
from torchferry.verification.sides import Breakdown, SideRun
from torchferry.verification.verdict import Verdict, place_of
from torchferry.verification.weights import randomised
from torchferry.verification.worker.project import Place
from torchferry.workers.wire import Array, Message

Mode = Literal["eval", "train"]
Gaps = dict[tuple[str, str], Gap]  # By the kind of result and its name.
NUDGE_TRIALS = (1, 2, 3, 4)
SUBJECTS = {
    "output": "The model's {}",
    "buffer": "After the call, buffer {}",
    "parameter gradient": "The gradient of {}",
    "input gradient": "The gradient of input {}",
}
FORWARD = ("output", "buffer")
# Rounding that moves a result by more than this share leaves little to compare.
UNSTABLE = 0.01


@dataclass
class Trial:
    """One case, and what each side made of it."""

    mode: Mode
    sizes: dict[str, int]
    request: Message
    original: Message = field(default_factory=dict)
    port: Message = field(default_factory=dict)
    controls: list[Message] = field(default_factory=list)

    def __str__(self) -> str:
        return ", ".join([f"{self.mode} mode", *(f"{k}={v}" for k, v in self.sizes.items())])


class ModelComparison:
    def __init__(
        self, original: SideRun, port: SideRun, inputs: Inputs, ruler: Ruler, verdict: Verdict
    ) -> None:
        self.original, self.port = original, port
        self.inputs, self.ruler, self.verdict = inputs, ruler, verdict
        self.modules = blame.Modules()
        self.layers: dict[str, Layer] = {}
        self.in_eval: list[str] = []
        self.excused: set[tuple[str, str]] = set()

    def run(self, module: str, expression: str, checkpoint: dict[str, Array] | None) -> None:
        try:
            self._prepare(module, expression, checkpoint)
            if not self.verdict.diverged:
                self._run_rounds()
        except Breakdown as breakdown:
            self.verdict.diverge(breakdown.divergence)
        self.verdict.result.layers = list(self.layers.values())
        if self.excused:
            self.verdict.note(
                "verify-rounding",
                f"{len(self.excused)} results are beyond the tolerance, but only as far as "
                "rounding moves them in PyTorch itself, as with a gradient that should be zero: "
                + ", ".join(f"{kind} {name}" for kind, name in sorted(self.excused)[:3]),
            )

    def _prepare(self, module: str, expression: str, checkpoint: dict[str, Array] | None) -> None:
        sample = self.inputs.arrays(next(self.inputs.candidates(0)), 0)
        request: Message = {
            "module": module,
            "expression": expression,
            "inputs": sample,
        }
        request["archive_names"] = self.inputs.archive_names
        original = self.original.ask("build", **request)
        port = self.port.ask("build", self.original, **request)
        self.modules.learn(original["modules"], port["modules"])
        self.ruler.computes_in(original["state"][name] for name in original["parameters"])
        self.ruler.computes_in(sample.values())
        unsaved = set(original["state"]) - set(original["keys"])
        for name, gap in randomness.starting_gaps(self.ruler, original, port):
            # A port may do without a cache that is no part of a checkpoint, or have its own.
            private = name in unsaved or name not in (*original["state"], *port["keys"])
            if gap.exceeded and not (private and gap.kind == "structure"):
                divergence = gap.divergence(f"Before any call, {name}", name)
                self.verdict.diverge(self.modules.blame(blame.owner_of(name), divergence))
        if checkpoint is None:
            weights = randomised(original)
        else:
            weights = self.original.ask("load", checkpoint=checkpoint)["state"]
        self.original.ask("set_weights", weights=weights)
        self.port.ask("set_weights", weights=weights)

    def _run_rounds(self) -> None:
        tried: list[dict[str, int]] = []
        refusals: list[Breakdown] = []
        for round_ in range(self.inputs.wanted_rounds):
            for sizes in self.inputs.candidates(round_):
                if sizes in tried:
                    continue
                tried.append(sizes)
                if refusal := self._run_case("eval", sizes, 2 * len(tried)):
                    if not self.inputs.open_axes:
                        raise refusal
                    refusals.append(refusal)
                    continue
                if refusal := self._run_case("train", sizes, 2 * len(tried) + 1):
                    refusals.append(refusal)
                break
            else:
                if not self.verdict.result.cases:
                    raise refusals[0]
        self._report_refusals(refusals)

    def _report_refusals(self, refusals: list[Breakdown]) -> None:
        cases = self.verdict.result.cases
        by_reason: dict[tuple[Place, str], list[str]] = {}
        for cause in (refusal.divergence for refusal in refusals):
            key = place_of(cause), cause.message.splitlines()[0]
            by_reason.setdefault(key, []).append(f"({cause.case})")
        for (place, reason), left_out in by_reason.items():
            self.verdict.note("verify-skipped", f"Left out {', '.join(left_out)}. {reason}", place)
        if all(case.mode == "eval" for case in cases) and not self.verdict.diverged:
            message = "Train mode is not compared, because the original does not run in it"
            self.verdict.not_compared("verify-skipped", message)
        for axis, sizes in self.inputs.given.items():
            for size in set(sizes) - {case.sizes[axis] for case in cases}:
                message = f"{axis}={size} is not compared, because the original does not run at it"
                self.verdict.not_compared("verify-skipped", message)
        for axis in self.inputs.open_axes:
            if len({case.sizes[axis] for case in cases}) == 1:
                message = f"The original ran at only one size of {axis}. Give others with --axis"
                self.verdict.not_compared("verify-skipped", message)

    def _run_case(self, mode: Mode, sizes: dict[str, int], seed: int) -> Breakdown | None:
        """Compares one case. If the original raises on it, returns that instead."""
        request = {"inputs": self.inputs.arrays(sizes, seed), "training": mode == "train"}
        trial = Trial(mode, sizes, {**request, "seed": seed, "in_eval": self.in_eval})
        try:
            self._run_original(trial)
            trial.port = self.port.ask("run", self.original, **trial.request)
            self._judge(trial)
        except Breakdown as breakdown:
            cause = breakdown.divergence = replace(breakdown.divergence, case=str(trial))
            if cause.side == "port":
                self.verdict.result.cases.append(Case(mode, sizes, False, {}))
            elif self.original.running and not trial.original:
                return breakdown
            raise
        return None

    def _run_original(self, trial: Trial) -> None:
        try:
            trial.original = self.original.ask("run", **trial.request)
        except Breakdown as breakdown:
            if not self.original.running:
                raise
            trial.request["gradients"] = False
            trial.original = self.original.ask("run", **trial.request)
            cause = breakdown.divergence.message.splitlines()[0]
            message = f"Gradients are not compared in {trial.mode} mode. {cause}"
            self.verdict.not_compared("verify-skipped", message)
        outputs = trial.original["results"]["output"]
        if not any(array.dtype not in ("NoneType", "str") for array in outputs.values()):
            raise TorchferryError("--model: the model returns no tensor or number to compare")
        if any(array.inexact and np.isnan(array.values).any() for array in outputs.values()):
            self.verdict.not_compared(
                "verify-not-finite",
                "The original's output holds NaN, where a fault could hide. Give inputs that suit "
                "the model, with a range or an .npz file, or give --weights",
            )

    def _judge(self, trial: Trial) -> None:
        gaps = self._gaps(trial.original, trial.port)
        if _beyond_in_value(gaps):
            if source := self._unshared_draw(trial):
                self._work_around(trial, source, gaps)
                return
            gaps = self._allow_for_rounding(trial, gaps)
        self.modules.learn(trial.original["calls"], trial.port["calls"])
        controls = [control["calls"] for control in trial.controls]
        path = blame.edges(self.ruler, trial.original["calls"], trial.port["calls"], controls)
        matches = not worst(gaps.values()).exceeded
        self._record(trial, gaps, matches)
        if not self.verdict.diverged:
            if not matches:
                self.layers.clear()  # The table then shows the case that is reported.
            self._tabulate(path, gaps)
            if not matches:
                self._diverge(trial, self._locate(trial, gaps, path))

    def _record(self, trial: Trial, gaps: Gaps, matches: bool) -> None:
        errors: dict[str, float] = {}
        for (kind, _), gap in gaps.items():
            errors[kind] = max(errors.get(kind, 0.0), 0.0 if gap.excused else gap.error)
        self.verdict.result.cases.append(Case(trial.mode, trial.sizes, matches, errors))

    def _diverge(self, trial: Trial, divergence: Divergence) -> None:
        message = divergence.message + randomness.hint(trial.original, trial.port)
        self.verdict.diverge(replace(divergence, message=message, case=str(trial)))

    def _gaps(self, original: Message, other: Message) -> Gaps:
        gaps = {}
        for kind in SUBJECTS:
            expected, actual = original["results"].get(kind, {}), other["results"].get(kind, {})
            for name in names_in(expected, actual):
                pair = expected.get(name), actual.get(name)
                if None not in pair or kind == "output":
                    gaps[kind, name] = self.ruler.gap(*pair)
                elif kind != "buffer":  # No gradient is as good as one of zeros.
                    given = pair[0] or pair[1]
                    zeros = Array(np.zeros_like(given.values), given.dtype, given.shape)
                    gaps[kind, name] = self.ruler.gap(pair[0] or zeros, pair[1] or zeros)
        return gaps

    def _again(self, worker: SideRun, trial: Trial, **changes: Any) -> Message:
        return worker.ask("run", **{**trial.request, "again": True, **changes})

    def _allow_for_rounding(self, trial: Trial, gaps: Gaps) -> Gaps:
        """Measures how far PyTorch's own results move when its weights and inputs are nudged."""
        for nudge in NUDGE_TRIALS:
            if not _beyond_in_value(gaps):
                break
            try:
                trial.controls.append(self._again(self.original, trial, nudge=nudge))
            except Breakdown:
                if self.original.running:
                    continue  # It checks its values, and refuses the nudged ones.
                raise
            noise = self._gaps(trial.original, trial.controls[-1])
            gaps = {key: gap.beside(noise.get(key, Gap())) for key, gap in gaps.items()}
        self.excused.update(key for key, gap in gaps.items() if gap.excused)
        if any(k == "output" and g.excused and g.error > UNSTABLE for (k, _), g in gaps.items()):
            self.verdict.not_compared(
                "verify-unstable",
                f"In {trial}, rounding alone changes the original's output by more than "
                f"{UNSTABLE:.0%}, so a fault could hide there. Give --weights, or other inputs",
            )
        return gaps

    def _unshared_draw(self, trial: Trial) -> Divergence | None:
        """Where a side gives other numbers when it is run again, if it has reason to.

        A port that is random where the original draws nothing has no such excuse.
        """
        suspects = [(self.original, trial.original)]
        if randomness.surplus_draw(trial.original, trial.port):
            suspects.append((self.port, trial.port))
        for worker, first in suspects:
            second = self._again(worker, trial)
            if worst(self._gaps(first, second).values()).exceeded:
                found = blame.in_forward(blame.edges(self.ruler, first["calls"], second["calls"]))
                source = found or Divergence("values", "", module="")
                what = (
                    ", ".join(first["unshared"]) or f"a generator of the {worker.tree.side}'s own"
                )
                place = next(iter(first["unshared"].values()), None)
                path, line = place or (source.path, source.line)
                return replace(source, message=what, path=path, line=line)
        return None

    def _work_around(self, trial: Trial, source: Divergence, gaps: Gaps) -> None:
        """Turns the drawing module's training off, or else compares what comes before it."""
        module = source.module or ""
        place = place_of(source)
        cause = f"{module or 'The model'} draws from {source.message}, which cannot be shared"
        if trial.mode == "train" and module not in self.in_eval:
            self.in_eval.append(module)
            trial.original = self._again(self.original, trial)
            trial.port = self._again(self.port, trial)
            again = self._unshared_draw(trial)
            if again is None or again.module != module:
                self.verdict.not_compared("verify-random", f"{cause}. It stays in eval mode", place)
                self._judge(trial)
                return
        message = f"{cause}. Values after that draw are not compared"
        self.verdict.not_compared("verify-random", message, place)
        path = blame.edges(self.ruler, trial.original["calls"], trial.port["calls"])
        steady = self._steady_edges(trial)
        found = blame.in_forward(path[:steady])
        for (kind, name), gap in gaps.items():
            if found is None and gap.kind in ("dtype", "structure"):
                found = self.modules.blame("", gap.divergence(SUBJECTS[kind].format(name), name))
        self._record(trial, {}, found is None)
        if found is not None:
            self._diverge(trial, found)

    def _steady_edges(self, trial: Trial) -> int:
        """How many of the common edges come before either side stops repeating itself."""
        unsteady: set[int] = set()
        for worker, first in ((self.original, trial.original), (self.port, trial.port)):
            repeat = blame.edges(self.ruler, first["calls"], self._again(worker, trial)["calls"])
            unsteady.update(id(edge.original) for edge in repeat if edge.gap.error > 0)
        path = blame.edges(self.ruler, trial.original["calls"], trial.port["calls"])
        marks = [not unsteady.isdisjoint((id(e.original), id(e.port))) for e in path]
        return [*marks, True].index(True)

    def _locate(self, trial: Trial, gaps: Gaps, path: list[blame.Edge]) -> Divergence:
        beyond = {key: gap for key, gap in gaps.items() if gap.exceeded}
        (kind, name), gap = next(iter(beyond.items()))
        found = blame.in_forward(path) if kind != "buffer" else None
        if found is None and kind not in FORWARD:
            parameters = {n: g for (k, n), g in gaps.items() if k == "parameter gradient"}
            found = blame.in_backward(self._gradient_edges(trial), parameters)
        owner = "" if kind in ("output", "input gradient") else blame.owner_of(name)
        return found or self.modules.blame(owner, gap.divergence(SUBJECTS[kind].format(name), name))

    def _gradient_edges(self, trial: Trial) -> list[blame.Edge]:
        try:
            original, port, *controls = (
                self._again(worker, trial, trace_gradients=True, nudge=nudge)["calls"]
                for worker, nudge in ((self.original, 0), (self.port, 0), (self.original, 1))
            )
        except Breakdown:
            return []  # A model may not bear the copies that tracing makes; its parameters remain.
        return blame.edges(self.ruler, original, port, controls, "gradients")

    def _tabulate(self, path: list[blame.Edge], gaps: Gaps) -> None:
        gradient_errors: dict[str, float] = {}
        for (kind, name), gap in gaps.items():
            if kind == "parameter gradient" and not gap.excused:
                owner = blame.owner_of(name)
                gradient_errors[owner] = max(gap.error, gradient_errors.get(owner, 0.0))
        for edge in path:
            if not edge.entering:
                name = edge.original["module"]
                known = self.layers.get(name, Layer(name, edge.original["class"], None, None))
                self.layers[name] = replace(
                    known,
                    output_error=_larger(known.output_error, edge.gap.error),
                    gradient_error=_larger(known.gradient_error, gradient_errors.get(name)),
                )


def _beyond_in_value(gaps: Gaps) -> bool:
    return any(gap.exceeded and gap.kind in ("values", "shape") for gap in gaps.values())


def _larger(*errors: float | None) -> float | None:
    return max((error for error in errors if error is not None), default=None)
