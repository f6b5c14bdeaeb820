"""Compares what the two scripts leave behind: their exit status, their text and their files."""

import filecmp
import functools
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from torchferry.verification import files, text
from torchferry.verification.compare import MISSING, Gap, Ruler, coarsest, names_in, unopened_in
from torchferry.verification.files import Content, Picture
from torchferry.verification.replicas import CONTROL_PAIRS, Replicas, Track
from torchferry.verification.result import Divergence
from torchferry.verification.text import Line
from torchferry.verification.verdict import Verdict, located
from torchferry.verification.worker.project import Place
from torchferry.verification.workspace import stamps_under
from torchferry.workers.compare import distances
from torchferry.workers.wire import Array, Message

STREAMS = {"printed": "The port prints", "logged": "The port logs"}
# In levels of a colour: how far rounding moves the pixels on average, and any one of them.
MEAN_LEVELS, MOST_LEVELS, MOST_LOSSY_LEVELS = 0.1, 2, 48
# Versions of PyTorch differ in which of these an optimizer or a scheduler saves.
OPTIONAL = re.compile(r"\['param_groups'\]\[\d+\]\['\w+'\]$|\['(_\w+|verbose)'\]$")


class Products:
    """What one run has left, when it has ended or been stopped."""

    def __init__(self, track: Track) -> None:
        self.run = track.run
        self._places = self.run.ask("flush")["places"]
        self.lines = {stream: text.lines_of(track.pieces[stream]) for stream in STREAMS}
        before, after = self.run.stamps, stamps_under(self.run.home)
        root = self.run.tree.root
        self.paths = {Path(os.path.relpath(path, root)).as_posix(): path for path in after}
        self.written = [
            name for name, path in self.paths.items() if before.get(path) != after[path]
        ]
        self.removed = {
            Path(os.path.relpath(path, root)).as_posix() for path in {*before} - {*after}
        }

    def content(self, name: str) -> Content:
        return files.read(self.paths[name], self.run)

    def place(self, name: str | None) -> Place:
        return self._places.get(str(self.paths.get(name or "")))


@dataclass(frozen=True)
class Fault:
    """`rounding` if a control run might explain it, and `unstable` if one changes it as well."""

    divergence: Divergence
    rounding: bool = True
    unstable: bool = False
    in_words: bool = False


# Takes a repeat of the original, if there is one yet, and control runs.
Check = Callable[[Products | None, Sequence[Products]], Fault | None]


class ProductComparison:
    def __init__(
        self, original: Track, port: Track, replicas: Replicas, ruler: Ruler, verdict: Verdict
    ) -> None:
        self.original, self.port = Products(original), Products(port)
        self.replicas, self.ruler, self.verdict = replicas, ruler, verdict
        self.other_device = original.run.sees_gpu != port.run.sees_gpu
        self.coverage = verdict.result.coverage
        self._found: Divergence | None = None
        self._products: dict[Track, Products] = {}
        # Files that only one side wrote may be in the other's tree from the start.
        written = {*self.original.written, *self.port.written}
        self.names = [sorted(written & set(side.paths)) for side in (self.original, self.port)]
        self.pairs = files.counterparts(*self.names)

    def run(self) -> Divergence | None:
        """Returns the first difference that nothing explains."""
        for stream in STREAMS:
            self.coverage.printed_lines += len(self.original.lines[stream])
            self._settle(functools.partial(self._check_stream, stream))
        self._settle(self._check_names)
        for name in sorted(self.pairs):
            if self._found is None:
                self._compare_file(name)
        return self._found

    def _settle(self, check: Check) -> None:
        """Starts further runs of the original only as long as they may explain a difference."""
        if self._found or (fault := check(None, [])) is None:
            return
        repeat = self._of(self.replicas.repeat())
        if repeat is not None and (fault := check(repeat, [])) is None:
            message = (
                "Times and whatever else differs between two runs of the original are left out"
            )
            self.verdict.note("verify-varies", message)
        for pairs in range(1, CONTROL_PAIRS):
            if fault is None or fault.unstable or not fault.rounding:
                break
            controls = [self._of(track) for track in self.replicas.controls(pairs)]
            if (fault := check(repeat, [each for each in controls if each])) is None:
                self.verdict.explained_by_rounding()
        if fault is not None:
            self._report(fault)

    def _report(self, fault: Fault) -> None:
        found = fault.divergence
        place = (found.path, found.line or 1) if found.path else None
        if fault.unstable:
            message = f"{found.message}. Rounding alone changes that in the original too"
            self.verdict.not_compared("verify-unstable", f"{message}, so the rest is not compared")
        elif fault.in_words and self.other_device:
            message = f"{found.message}. Only one side has an accelerator, which may be the reason"
            self.verdict.not_compared("verify-printed", message, place)
        else:
            self._found = found

    def _of(self, track: Track | None) -> Products | None:
        if track is not None and track not in self._products:
            self._products[track] = Products(track)
        return self._products[track] if track else None

    def _check_stream(
        self, stream: str, repeat: Products | None, controls: Sequence[Products]
    ) -> Fault | None:
        lines = [side and side.lines[stream] for side in (self.original, self.port, repeat)]
        return self._text_fault(STREAMS[stream], lines, [each.lines[stream] for each in controls])

    def _text_fault(self, subject: str, sides: list[Any], controls: list[Any]) -> Fault | None:
        found = text.first_difference(self.ruler, sides[0], sides[1], sides[2], controls)
        if found is None:
            return None
        places = (line.place if line else None for line in (found.port, found.original))
        divergence = located(Divergence("values", f"{subject} {found}"), *places)
        return Fault(divergence, unstable=found.unstable, in_words=found.in_words)

    def _twins(self, other: Products) -> dict[str, str]:
        names = sorted({*other.written, *(name for name in self.names[0] if name in other.paths)})
        return files.counterparts(self.names[0], names)

    def _check_names(self, repeat: Products | None, controls: Sequence[Products]) -> Fault | None:
        again = self._twins(repeat) if repeat else {name: name for name in self.names[0]}
        nudged = [self._twins(control) for control in controls]
        for name in self.names[0]:
            if name in again and name not in self.pairs:
                found = Divergence("structure", f"The port does not write {name}")
                unstable = any(name not in twins for twins in nudged)
                return Fault(located(found, None, self.original.place(name)), unstable=unstable)
            if name in again and self.pairs[name] != name:
                sides = [[Line(each)] for each in (name, self.pairs[name], again[name])]
                others = [[Line(twins.get(name, ""))] for twins in nudged]
                if fault := self._text_fault("The port writes the file", sides, others):
                    return replace(fault, divergence=self._at_writer(fault.divergence, name))
        varies = repeat is not None and len(repeat.written) != len(self.original.written)
        for name in sorted(set(self.names[1]) - set(self.pairs.values())) if not varies else ():
            found = Divergence("structure", f"Only the port writes {name}")
            unstable = any(len(each.written) != len(self.original.written) for each in controls)
            return Fault(located(found, self.port.place(name), None), unstable=unstable)
        for name in sorted(self.original.removed ^ self.port.removed):
            if name in self.original.paths or name in self.port.paths:
                return Fault(Divergence("structure", f"Only one side deletes {name}"), False)
        return None

    def _at_writer(self, divergence: Divergence, name: str) -> Divergence:
        return located(divergence, self.port.place(self.pairs[name]), self.original.place(name))

    def _compare_file(self, name: str) -> None:
        paths = self.original.paths[name], self.port.paths[self.pairs[name]]
        if filecmp.cmp(*paths, shallow=False):
            self.coverage.files.append(name)
            return
        expected, actual = self.original.content(name), self.port.content(self.pairs[name])
        if isinstance(expected, bytes) or (
            isinstance(expected, dict) and isinstance(actual, bytes)
        ):
            self._leave_out(name)
            return
        self.coverage.files.append(name)
        if isinstance(expected, dict) and (unopened := list(unopened_in(expected))):
            message = f"In {name}, {', '.join(unopened[:3])} cannot be opened and is not compared"
            self.verdict.not_compared("verify-unopened", message, self.port.place(self.pairs[name]))

        def content_in(other: Products | None) -> Any:
            twin = other and self._twins(other).get(name)
            content = other.content(twin) if other and twin else None
            return content if type(content) is type(expected) else None

        def check(repeat: Products | None, controls: Sequence[Products]) -> Fault | None:
            sides = [expected, actual, content_in(repeat)]
            others = [each for each in map(content_in, controls) if each is not None]
            fault = self._content_fault(name, sides, others)
            return fault and replace(fault, divergence=self._at_writer(fault.divergence, name))

        self._settle(check)

    def _leave_out(self, name: str) -> None:
        repeat = self._of(self.replicas.repeat())
        twin = repeat and self._twins(repeat).get(name)
        place = self.port.place(self.pairs[name])
        if (
            repeat
            and twin
            and not filecmp.cmp(self.original.paths[name], repeat.paths[twin], False)
        ):
            message = f"{name} is not compared: its bytes differ between two runs of the original"
            self.verdict.note("verify-varies", message, place)
        else:
            message = f"{name} differs in its bytes, and is in no format that verify can open"
            self.verdict.not_compared("verify-unopened", message, place)

    def _content_fault(self, name: str, sides: list[Any], controls: list[Any]) -> Fault | None:
        expected, actual, repeat = sides
        if type(actual) is not type(expected):
            return Fault(Divergence("structure", f"{name} is in another format in the port"), False)
        if isinstance(expected, list):
            return self._text_fault(f"In {name}, the port has", sides, controls)
        if isinstance(expected, Picture):
            gaps = iter([("", self._picture_gap(expected, actual, repeat, controls))])
        else:
            gaps = self._entry_gaps(expected, actual, repeat, controls)
        for path, gap in gaps:
            if gap.exceeded:
                found = gap.divergence(f"In {name}, {path}" if path else name, path or None)
                return Fault(found, rounding=not gap.fault)
        return None

    def _entry_gaps(
        self, original: Message, port: Message, repeat: Message | None, controls: list[Message]
    ) -> Iterator[tuple[str, Gap]]:
        for path in names_in(original, port):
            expected, actual = original.get(path, MISSING), port.get(path, MISSING)
            if any(each is MISSING for each in (expected, actual)) and OPTIONAL.search(path):
                continue
            repeated = expected if repeat is None else repeat.get(path, MISSING)
            others = (actual, *(control.get(path, MISSING) for control in controls))
            actual, *nudged = (_where_steady(expected, other, repeated) for other in others)
            if isinstance(expected, Array) and expected.inexact:
                # A file does not say what its values were computed in.
                dtypes = (expected.dtype, self.ruler.exported_in, self.ruler.computed_in)
                expected = Array(expected.values, expected.dtype, expected.shape, coarsest(*dtypes))
            gap = self.ruler.value_gap(expected, actual)
            for control in nudged if gap.exceeded else ():
                gap = gap.beside(self.ruler.value_gap(expected, control))
            yield path, gap

    def _picture_gap(
        self, original: Picture, port: Picture, repeat: Picture | None, controls: list[Picture]
    ) -> Gap:
        if repeat is not None and repeat.pixels != original.pixels:
            return Gap()
        if original.pixels.inexact or self.ruler.form(original.pixels, port.pixels).fault:
            return self.ruler.gap(original.pixels, port.pixels)
        apart, *noise = (
            distances(original.pixels.values, other.pixels.values)
            for other in (port, *controls)
            if other.pixels.shape == original.pixels.shape
        )
        most = MOST_LOSSY_LEVELS if original.lossy else MOST_LEVELS
        shown = f"differs by up to {apart.max():.0f} levels, and by {apart.mean():.2g} on average"
        for measure, floor in ((np.mean, MEAN_LEVELS), (np.max, most)):
            explained = max((float(measure(each)) for each in noise), default=0.0)
            gap = Gap(float(measure(apart)), noise=explained, floor=floor, shown=shown)
            if gap.exceeded:
                return gap
        return Gap()


def _where_steady(expected: Any, actual: Any, repeated: Any) -> Any:
    """Another run's value, with the original's wherever a repeat of the original differs."""
    if repeated is expected or repeated == expected:
        return actual
    sides = (expected, actual, repeated)
    if not all(isinstance(each, Array) and each.shape == expected.shape for each in sides):
        return expected
    varies = distances(expected.values, repeated.values) > 0
    return Array(np.where(varies, expected.values, actual.values), actual.dtype)
