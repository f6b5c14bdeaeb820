"""Runs the original at several sizes, has the port export itself, and runs what it wrote."""

import contextlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from torchferry.errors import TorchferryError
from torchferry.exporting.result import Export
from torchferry.verification.compare import Ruler, names_in, worst
from torchferry.verification.inputs import Inputs
from torchferry.verification.result import Case, Divergence
from torchferry.verification.sides import ORIGINAL_PATIENCE, Breakdown, SideRun
from torchferry.verification.verdict import Verdict, place_of
from torchferry.workers.process import Silence, Worker
from torchferry.workers.wire import Array, Message


class _Sample(NamedTuple):
    sizes: dict[str, int]
    inputs: dict[str, Array]
    outputs: dict[str, Array]

    def __str__(self) -> str:
        return _spelled(self.sizes)


def _spelled(sizes: dict[str, int]) -> str:
    return ", ".join(f"{axis}={size}" for axis, size in sizes.items())


@dataclass
class ExportComparison:
    original: SideRun
    port: SideRun
    inputs: Inputs
    ruler: Ruler
    verdict: Verdict
    result: Export

    def run(
        self, module: str, expression: str, checkpoint: dict[str, Array] | None, draft: Path
    ) -> None:
        example = self.inputs.arrays(next(self.inputs.candidates(0)), 0)
        request: Message = {"module": module, "expression": expression, "inputs": example}
        request["archive_names"] = self.inputs.archive_names
        try:
            self.original.ask("build", **request)
            if checkpoint is not None:
                self.original.ask("load", checkpoint=checkpoint)
            tensors = self.original.ask("give_tensors")["tensors"]
            samples = self._samples()
            self.port.ask("build", self.original, **request)
            self.port.ask("take_tensors", tensors=tensors)
            self._save(draft, example)
            self._compare(samples, draft)
        except Breakdown as breakdown:
            self.verdict.diverge(breakdown.divergence)

    def _save(self, draft: Path, example: dict[str, Array]) -> None:
        try:
            saved = self.port.ask("save", path=str(draft), specs=self._specs(example))
        except Breakdown as breakdown:
            cause = breakdown.divergence
            log = "" if cause.path else cause.log  # With a line, the compiler's log adds nothing.
            message = f"The model cannot be exported. {cause.message}"
            raise Breakdown(replace(cause, message=message, log=log)) from None
        self.result.inputs, self.result.outputs = saved["inputs"], saved["outputs"]

    def _specs(self, example: dict[str, Array]) -> Message:
        """Each input's dtype and shape, in which None stands for a named axis."""
        axes = {axis for spec in self.inputs.specs for axis in spec.axes if isinstance(axis, str)}
        empty = self.inputs.arrays(dict.fromkeys(axes, 0), 0)
        return {
            name: [array.dtype, [size or None for size in empty[name].shape]]
            for name, array in example.items()
        }

    def _samples(self) -> list[_Sample]:
        """PyTorch's answers. Where it refuses sizes that were left open, others are tried."""
        samples: list[_Sample] = []
        refused: dict[str, Breakdown] = {}
        for round_ in range(self.inputs.wanted_rounds):
            for sizes in self.inputs.candidates(round_):
                if _spelled(sizes) in (*refused, *map(str, samples)):
                    continue
                try:
                    samples.append(self._sample(sizes, len(samples)))
                    break
                except Breakdown as breakdown:
                    breakdown.divergence = replace(breakdown.divergence, case=_spelled(sizes))
                    if not (self.inputs.open_axes and self.original.running):
                        raise
                    refused[_spelled(sizes)] = breakdown
        if not samples:
            raise next(iter(refused.values()))
        if refused:
            cause = next(iter(refused.values())).divergence
            message = f"Left out ({'), ('.join(refused)}). {cause.message.splitlines()[0]}"
            self.verdict.note("verify-skipped", message, place_of(cause))
        for axis in samples[0].sizes:
            compared = {sample.sizes[axis] for sample in samples}
            if len(compared) < 2 or not compared.issuperset(self.inputs.given.get(axis, ())):
                message = f"{axis} is compared only at {sorted(compared)}. Give sizes with --axis"
                self.verdict.not_compared("verify-skipped", message)
        return samples

    def _sample(self, sizes: dict[str, int], seed: int) -> _Sample:
        inputs = self.inputs.arrays(sizes, seed)
        reply = self.original.ask("predict", inputs=inputs)
        if not reply["outputs"]:
            raise TorchferryError("--model: the model returns no tensor to export")
        for path in reply["others"]:
            self.verdict.not_compared("verify-skipped", f"{path} is no tensor, and is not exported")
        if any(each.inexact and np.isnan(each.values).any() for each in reply["outputs"].values()):
            message = "The original's output holds NaN. Give inputs that suit it, or --weights"
            self.verdict.not_compared("verify-not-finite", message)
        return _Sample(sizes, inputs, reply["outputs"])

    def _compare(self, samples: list[_Sample], draft: Path) -> None:
        """In a new process, which can import neither the project nor the runtime."""
        tree, scratch = self.port.tree, draft.parent.parent
        job = {"target": tree.target, "path": str(draft)}
        python = tree.server or tree.python
        worker = Worker(python, "exporting.worker.inference", job, scratch, scratch)
        with contextlib.closing(worker):
            for sample in samples:
                values = list(sample.inputs.values())
                worker.send({"inputs": dict(zip(self.result.inputs, values, strict=True))})
                outputs = self._answer(worker, sample)
                self._judge(sample, dict(zip(self.result.outputs, outputs, strict=True)))

    def _answer(self, worker: Worker, sample: _Sample) -> list[Array]:
        try:
            reply = worker.receive(self.port.timeout or ORIGINAL_PATIENCE)
        except Silence as silence:
            what = "hung" if silence.status is None else f"ended with status {silence.status}"
            reply = {"failure": f"its process {what}"}
        if "failure" not in reply:
            return reply["outputs"]
        message = f"The exported model does not run: {reply['failure']}"
        raise Breakdown(Divergence("crash", message, case=str(sample), log=worker.log_tail()))

    def _judge(self, sample: _Sample, outputs: dict[str, Array]) -> None:
        gaps = {
            name: self.ruler.gap(sample.outputs.get(name), outputs.get(name), role="value")
            for name in names_in(sample.outputs, outputs)
        }
        largest = worst(gaps.values())
        case = Case("eval", sample.sizes, not largest.exceeded, {"output": largest.error})
        self.result.verification.cases.append(case)
        for name, gap in gaps.items():
            if gap.exceeded:
                divergence = gap.divergence(f"The exported model's {name}", name)
                self.verdict.diverge(replace(divergence, case=str(sample)))
