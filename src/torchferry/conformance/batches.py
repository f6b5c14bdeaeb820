"""Runs batches of samples in a worker that may die or hang at any one without ending the run."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from torchferry.conformance.worker.samples import CRASH, Sample
from torchferry.errors import TorchferryError
from torchferry.workers.process import Silence, Worker
from torchferry.workers.wire import Message

# A restart costs seconds, so a batch that keeps killing the worker is not run to its end.
DEATHS_PER_BATCH = 3
ENVIRONMENT = {"OMP_NUM_THREADS": "1", "GLOG_v": "3"}
# A sample, and the names of the functions that call it and that build its layer.
Task = tuple[Sample, str, str | None]


def own_cores(count: int) -> Sequence[int | None]:
    """A core for each of several workers, where the system lets us choose.

    MindSpore's threads wait for each other by yielding, which is slow beside another busy process.
    """
    cores = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []
    return cores[:count] if 1 < count <= len(cores) else [None] * count


class Lane:
    """One worker at a time, replaced whenever a sample ends it."""

    def __init__(
        self, python: str, job: Message, folder: Path, timeout: float, core: int | None
    ) -> None:
        self._python, self._job, self._folder = python, job, folder
        self._timeout, self._core = timeout, core
        self._worker: Worker | None = None
        self.version = ""

    def start(self) -> Worker:
        python, folder = self._python, self._folder
        try:
            worker = Worker(
                python, "conformance.worker.main", self._job, folder, folder, ENVIRONMENT
            )
        except OSError as error:
            raise TorchferryError(f"cannot run {python}: {error.strerror}") from error
        self._worker = worker
        if self._core is not None:
            with suppress(OSError):  # It may have ended already.
                os.sched_setaffinity(worker.pid, {self._core})
        try:
            self.version = worker.receive()["version"]
        except Silence:
            lines = worker.read("log").strip().splitlines()
            errors = [line for line in lines if re.match(r"[\w.]*Error: ", line)]
            log = "".join((errors or lines)[-1:])
            raise TorchferryError(
                f"the target did not start under {python}. Check that it is installed"
                f" there and has the device, or choose an interpreter with --python.\n{log}"
            ) from None
        return worker

    def stop(self) -> None:
        if self._worker is not None:
            self._worker.close()
        self._worker = None

    def run(self, path: str, tasks: Sequence[Task]) -> Iterator[tuple[str, str]]:
        """One outcome and its detail for each task."""
        done = deaths = 0
        while done < len(tasks) and deaths < DEATHS_PER_BATCH:
            worker = self._worker or self.start()
            waiting = [(vars(sample), call, build) for sample, call, build in tasks[done:]]
            worker.send({"path": path, "tasks": waiting})
            try:
                for _ in waiting:
                    done += 1
                    answer = worker.receive(self._timeout)
                    yield answer["outcome"], answer["detail"]
            except Silence as silence:
                deaths += 1
                self.stop()
                died = f"the process died with status {silence.status}"
                yield CRASH, "the process hung" if silence.status is None else died
        for _ in tasks[done:]:
            yield CRASH, f"not run, after {deaths} samples of this name ended the process"
