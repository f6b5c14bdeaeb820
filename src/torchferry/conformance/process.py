"""A worker process that may die or hang at any sample without ending the run."""

import json
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from torchferry.conformance.worker.samples import CRASH, dump
from torchferry.errors import TorchferryError

# A restart costs seconds, so a batch that keeps killing the worker is not run to its end.
DEATHS_PER_BATCH = 3


def own_cores(count: int) -> Sequence[int | None]:
    """A core for each of several workers, where the system lets us choose.

    MindSpore's threads wait for each other by yielding, which is slow beside another busy process.
    """
    cores = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []
    return cores[:count] if 1 < count <= len(cores) else [None] * count


class Worker:
    def __init__(self, command: Sequence[str], folder: Path, core: int | None = None) -> None:
        self._command, self._folder, self._core = command, folder, core
        self._child: Any = None
        self._log: Any = None
        self.version = ""

    def start(self) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            self._child = subprocess.Popen(
                self._command,
                cwd=self._folder,
                env={"OMP_NUM_THREADS": "1", "GLOG_v": "3", **os.environ},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
            )
        except OSError as error:
            self._log.close()
            raise TorchferryError(f"cannot run {self._command[0]}: {error.strerror}") from error
        if self._core is not None:
            with suppress(OSError):  # It may have ended already.
                os.sched_setaffinity(self._child.pid, {self._core})
        try:
            self.version = json.loads(self._child.stdout.readline())
        except ValueError:
            lines = self.stop().strip().splitlines()
            errors = [line for line in lines if re.match(r"[\w.]*Error: ", line)]
            log = "".join((errors or lines)[-1:])
            raise TorchferryError(
                f"the target did not start under {self._command[0]}. Check that it is installed"
                f" there and has the device, or choose an interpreter with --python.\n{log}"
            ) from None

    def stop(self) -> str:
        """Returns the end of what the process printed."""
        child, self._child = self._child, None
        if child is None:
            return ""
        child.kill()
        child.wait()
        child.stdout.close()
        with suppress(BrokenPipeError):
            child.stdin.close()
        with self._log as log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - 20_000))
            return str(log.read().decode(errors="replace"))

    def run(self, path: str, tasks: Sequence[Any]) -> Iterator[tuple[str, str]]:
        """One outcome and its detail for each task."""
        done = deaths = 0
        while done < len(tasks) and deaths < DEATHS_PER_BATCH:
            if self._child is None:
                self.start()
            with suppress(BrokenPipeError):
                dump((path, tasks[done:]), self._child.stdin)
            while done < len(tasks) and (line := self._child.stdout.readline()):
                done += 1
                yield tuple(json.loads(line))
            if done < len(tasks):
                done, deaths = done + 1, deaths + 1
                status = self._child.wait()
                hung = "Timeout (" in self.stop()
                yield (
                    CRASH,
                    "the process hung" if hung else f"the process died with status {status}",
                )
        for _ in tasks[done:]:
            yield CRASH, f"not run, after {deaths} samples of this name ended the process"
