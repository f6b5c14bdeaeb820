"""What every worker has: its job, its framework, and the line to torchferry."""

from __future__ import annotations

import contextlib
import os
import random
import sys
import traceback
from typing import Any, Callable, Iterator

import numpy as np

from ...workers.channel import Channel
from ...workers.wire import Message
from .draws import SharedDraws
from .frameworks import FRAMEWORKS, PyTorch
from .native_sides import NATIVE_PORTS, OriginalOfNative
from .npu_sides import NpuOriginal, NpuPort
from .project import Place, Project

# The attribute by which an exception remembers the innermost module that it left.
RAISED_IN = "torchferry_module"


class UsageError(Exception):
    """The command was wrong, not the code that it runs."""


class Session:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self.job = channel.job
        self.project = Project(self.job["root"], self.job["support"])
        self.draws = SharedDraws(self.project)
        kind = FRAMEWORKS[self.job["target"]] if self.job["target"] else PyTorch
        if self.job.get("port_target") == "npu":
            kind = NpuPort if self.job["target"] else NpuOriginal
        elif self.job.get("native"):
            kind = NATIVE_PORTS[self.job["target"]] if self.job["target"] else OriginalOfNative
        self.framework = kind(self.job, self.project, self.draws)
        # Each adds to the last message, when the worker is told to stop.
        self.last_words: list[Callable[[], Message]] = []

    def file(self, name: str) -> str:
        """The path of a file that torchferry can read even after this process has died."""
        return os.path.join(self.job["folder"], name)

    def send(self, message: Message) -> None:
        self._channel.send(message)

    def receive(self) -> Message:
        """The next request. The process ends here when told to stop, whatever it was running."""
        request = self._channel.receive()
        if request["do"] != "stop":
            return request
        last: Any = {"findings": self.framework.findings(), "calls": self.framework.calls()}
        for add in self.last_words:
            last.update(add())
        self.send(last)
        os._exit(0)

    @contextlib.contextmanager
    def own_work(self) -> Iterator[None]:
        """An error in here is `verify`'s, and must not reach the user's code or be blamed on it."""
        try:
            yield
        except Exception:
            self.send({"internal": traceback.format_exc()})
            while True:
                self.receive()

    def seed(self, seed: int, natively: bool = True) -> None:
        random.seed(seed)
        np.random.seed(seed)
        # `default_rng()` with no seed asks this function for entropy.
        entropy = getattr(np.random, "bit_generator", None)
        if entropy is not None:
            vars(entropy)["randbits"] = random.Random(seed).getrandbits
        if natively:
            self.framework.api.manual_seed(seed)
        self.draws.restart(seed)

    def place_of(self, error: BaseException) -> Place:
        stack = [
            (entry.filename, entry.lineno or 0)
            for entry in traceback.extract_tb(error.__traceback__)
        ]
        if isinstance(error, SyntaxError) and error.filename:
            stack.append((error.filename, error.lineno or 0))
        return self.project.innermost(reversed(stack))

    def describe_failure(self, error: BaseException) -> Message:
        if isinstance(error, UsageError):
            return {"usage": str(error)}
        stack = traceback.extract_tb(error.__traceback__)
        shown = [e for e in stack if e is stack[-1] or self.project.path_of(e.filename)]
        print("Traceback (your code, then the line that raised):", file=sys.stderr)
        print(*traceback.format_list(shown), sep="", end="", file=sys.stderr, flush=True)
        return {
            "failure": f"{type(error).__name__}: {error}",
            "place": self.place_of(error),
            "label": vars(error).get(RAISED_IN),
        }
