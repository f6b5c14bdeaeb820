"""One run of the original or of the port, whose breakdowns are reported at the user's line."""

import json
import os
import signal
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from torchferry.errors import TorchferryError
from torchferry.findings import Finding
from torchferry.verification.result import Divergence, Kind, Side
from torchferry.verification.verdict import in_module, located
from torchferry.verification.worker.project import Place, Project
from torchferry.verification.workspace import home_of, stamps_under
from torchferry.workers.process import ForkServer, Silence, Worker
from torchferry.workers.wire import Message

# Seconds of silence that count as a hang, unless the user says. The port's allowance follows the
# time that the original took for the same work.
ORIGINAL_PATIENCE = 300.0
PORT_PATIENCE = 60.0
PORT_SLOWDOWN = 30
# The order of a set of strings, such as a vocabulary, must be the same on both sides.
ENVIRONMENT = {"PYTHONHASHSEED": "0"}


@dataclass(frozen=True)
class Tree:
    """One side's code, and how to run it. The original has no `target`."""

    root: Path
    python: str
    target: str | None = None
    support: str | None = None
    chip: str | None = None
    server: ForkServer | None = None
    native: bool = False

    @property
    def side(self) -> Side:
        return "port" if self.target else "original"


class Breakdown(Exception):
    """A side raised, died or hung. After a "crash", a model's worker can still take requests."""

    def __init__(self, divergence: Divergence) -> None:
        super().__init__(divergence.message)
        self.divergence = divergence


class SideRun:
    def __init__(self, tree: Tree, job: Message, scratch: Path, timeout: float | None) -> None:
        self.tree, self.timeout = tree, timeout
        self.framework = ""
        self.sees_gpu = False
        self.last_words: Message = {}
        self._own_words: list[tuple[str, str]] = []
        if "script" in job:
            self.home = home_of(tree.root)
            self.stamps = stamps_under(self.home)
            job = {**job, "home": str(self.home)}
        where = {"root": str(tree.root), "target": tree.target, "support": tree.support}
        job = {"native_seed": 0, "nudge": 0, **job, **where, "scratch": str(scratch)}
        try:
            self.worker = Worker(
                tree.server or tree.python,
                "verification.worker.main",
                job,
                tree.root,
                scratch,
                ENVIRONMENT,
            )
        except Silence as silence:  # Of the fork server.
            raise self._unavailable(silence.log) from None

    def __enter__(self) -> "SideRun":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.worker.close()

    @property
    def running(self) -> bool:
        return self.worker.running

    def wait_until_ready(self) -> None:
        try:
            reply = self.worker.receive()
        except Silence as silence:
            raise self._unavailable(silence.log) from None
        if "unavailable" in reply:
            raise self._unavailable(reply["unavailable"])
        self._check_own_work(reply)
        self.framework, self.sees_gpu = reply["framework"], reply["sees_gpu"]
        self._own_words = reply["own_words"]

    def neutral(self, text: str) -> str:
        """Without this run's own paths and versions."""
        for own, common in self._own_words:
            text = text.replace(own, common)
        return text

    def _check_own_work(self, message: Message) -> None:
        if "internal" in message:
            raise TorchferryError(
                f"verify itself failed while it watched the {self.tree.side}. This is a fault in "
                "torchferry, and says nothing of your code. Please report it:\n"
                + message["internal"]
            )

    def _unavailable(self, cause: str) -> TorchferryError:
        if self.tree.target is None:
            advice = "Install PyTorch and NumPy there, or name an interpreter with --source-python"
        elif self.tree.target == "npu":
            advice = "Install PyTorch there: pip install torch==2.13.0"
        else:
            advice = f"Name an interpreter that has the {self.tree.target} target with --python"
        cause = cause or "it did not answer"
        return TorchferryError(
            f"{self.tree.python} cannot run the {self.tree.side}: {cause}\n{advice}"
        )

    def send(self, message: Message) -> None:
        self.worker.send(message)

    def receive(self, original: "SideRun | None" = None) -> Message:
        """The next message. Pass `original` if it has just done the same work."""
        patience = PORT_PATIENCE + PORT_SLOWDOWN * original.worker.last_wait if original else None
        patience = self.timeout or patience or ORIGINAL_PATIENCE
        try:
            message = self.worker.receive(patience)
        except Silence as silence:
            raise self._explain(silence, patience) from None
        self._check_own_work(message)
        if "usage" in message and self.tree.side == "original":
            raise TorchferryError(message["usage"])
        if cause := message.get("failure") or message.get("usage"):
            what = f"raised {cause.strip()}" if "failure" in message else f"failed: {cause}"
            raise self._breakdown("crash", what, message.get("place"), message.get("label"))
        return message

    def ask(self, do: str, original: "SideRun | None" = None, **details: Any) -> Message:
        self.send({"do": do, **details})
        return self.receive(original)

    def finish(self) -> list[Finding]:
        """Stops a worker that is waiting for a request, and returns what it has to add."""
        self.send({"do": "stop"})
        try:
            reply = self.worker.receive(PORT_PATIENCE)
        except Silence:
            return []
        self.last_words = reply
        return [Finding(**fields) for fields in reply.get("findings", [])]

    def _explain(self, silence: Silence, patience: float) -> Breakdown:
        status = silence.status
        kind: Kind
        if status is None:
            kind = "hang"
            what = f"hung: no progress in {patience:.0f} s. If it is only slow, raise --timeout"
        elif status >= 0:
            kind, what = "crash", f"ended its process early, with exit status {status}"
        elif -status == signal.SIGSEGV:
            kind, what = "segfault", "died of a segfault (SIGSEGV)"
        else:
            kind, what = "crash", f"was killed by signal {-status} ({signal.strsignal(-status)})"
        place = Project(str(self.tree.root), self.tree.support).innermost(silence.stack)
        label = json.loads(self.worker.read("status").partition("\n")[0] or "null")
        return self._breakdown(kind, what, place, label)

    def _breakdown(self, kind: Kind, what: str, place: Place, label: Message | None) -> Breakdown:
        side = self.tree.side
        log = self.worker.log_tail().replace(f"{self.tree.root}{os.sep}", "")
        divergence = in_module(Divergence(kind, f"The {side} {what}", side, log=log), label)
        return Breakdown(located(divergence, place, place if side == "original" else None))
