"""A worker's process: starts it, talks to it, and says how it died or where it hangs."""

import contextlib
import json
import os
import queue
import re
import signal
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from torchferry.errors import TorchferryError
from torchferry.findings import Finding
from torchferry.verification.result import Divergence, Kind, Side
from torchferry.verification.verdict import in_module, located
from torchferry.verification.worker import wire
from torchferry.verification.worker.project import Place, Project
from torchferry.verification.worker.wire import Message

LAUNCHER = Path(__file__).parent / "worker" / "launch.py"
# Seconds of silence that count as a hang, unless the user says. The port's allowance follows the
# time that the original took for the same work.
ORIGINAL_PATIENCE = 300.0
PORT_PATIENCE = 60.0
PORT_SLOWDOWN = 30
POLL_SECONDS = 0.2
LOG_LINES = 25
STACK_LINE = re.compile(r'^  File "(.*)", line (\d+)', re.MULTILINE)


@dataclass(frozen=True)
class Tree:
    """One side's code, and how to run it. The original has no `target`."""

    root: Path
    python: str
    target: str | None = None
    support: str | None = None
    chip: str | None = None

    @property
    def side(self) -> Side:
        return "port" if self.target else "original"


class Breakdown(Exception):
    """A side raised, died or hung. After a "crash", a model's worker can still take requests."""

    def __init__(self, divergence: Divergence) -> None:
        super().__init__(divergence.message)
        self.divergence = divergence


class Worker:
    def __init__(self, tree: Tree, job: Message, scratch: Path, timeout: float | None) -> None:
        self.tree, self.timeout = tree, timeout
        self.framework = ""
        self.calls: list[Message] = []
        self.last_wait = 0.0
        self._closed = False
        self._folder = Path(tempfile.mkdtemp(dir=scratch))
        self._inbox: queue.SimpleQueue[tuple[Message | None, float]] = queue.SimpleQueue()
        self._asked = time.monotonic()
        # The order of a set of strings, such as a vocabulary, must be the same on both sides.
        environment = {"PYTHONHASHSEED": "0", **os.environ}
        environment["TMPDIR"] = str(self._folder)  # A killed process cannot tidy up.
        with open(self._folder / "log", "wb") as log:
            self._process = subprocess.Popen(
                [tree.python, str(LAUNCHER)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                cwd=tree.root,
                env=environment,
                start_new_session=True,
            )
        threading.Thread(target=self._listen, daemon=True).start()
        files = {name: str(self._folder / name) for name in ("stack", "status", "printed")}
        where = {"root": str(tree.root), "target": tree.target, "support": tree.support}
        where["scratch"] = str(scratch)
        self.send({"native_seed": 0, "nudge": 0, **job, **files, **where})

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *_: object) -> None:
        if self._closed:
            return
        self._closed = True
        with contextlib.suppress(ProcessLookupError, PermissionError):
            if hasattr(os, "killpg"):
                os.killpg(self._process.pid, signal.SIGKILL)  # With its data loaders.
            self._process.kill()
        self._process.wait()
        assert self._process.stdin is not None
        with contextlib.suppress(OSError):
            self._process.stdin.close()

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    def wait_until_ready(self) -> None:
        reply = self._next(ORIGINAL_PATIENCE) or {}
        if "framework" in reply:
            self.framework = reply["framework"]
            return
        cause = reply.get("unavailable") or self._tail("log") or "it did not answer"
        if self.tree.target in (None, "npu"):
            advice = "Install PyTorch there: pip install torch==2.13.0"
        else:
            advice = f"Name an interpreter that has the {self.tree.target} target with --python"
        raise TorchferryError(
            f"{self.tree.python} cannot run the {self.tree.side}: {cause}\n{advice}"
        )

    def send(self, message: Message) -> None:
        assert self._process.stdin is not None
        with contextlib.suppress(BrokenPipeError):  # `receive` says what became of the process.
            wire.write(self._process.stdin, message)
        self._asked = time.monotonic()

    def receive(self, original: "Worker | None" = None) -> Message:
        """The next message. Pass `original` if it has just done the same work."""
        patience = PORT_PATIENCE + PORT_SLOWDOWN * original.last_wait if original else None
        patience = self.timeout or patience or ORIGINAL_PATIENCE
        message = self._next(patience)
        if message is None:
            raise self._silence(patience)
        if "usage" in message and self.tree.side == "original":
            raise TorchferryError(message["usage"])
        if cause := message.get("failure") or message.get("usage"):
            what = f"raised {cause.strip()}" if "failure" in message else f"failed: {cause}"
            raise self._breakdown("crash", what, message.get("place"), message.get("label"))
        return message

    def ask(self, do: str, original: "Worker | None" = None, **details: Any) -> Message:
        self.send({"do": do, **details})
        return self.receive(original)

    def finish(self) -> list[Finding]:
        """Stops a worker that is waiting for a request, and returns what it has to add."""
        self.send({"do": "stop"})
        reply = self._next(PORT_PATIENCE) or {}
        self.calls = reply.get("calls", [])
        return [Finding(**fields) for fields in reply.get("findings", [])]

    def printed(self) -> str:
        return self._read("printed")

    def _listen(self) -> None:
        assert self._process.stdout is not None
        with self._process.stdout as replies, contextlib.suppress(EOFError, ValueError):
            while replies.readline() not in (wire.GREETING, b""):
                pass
            while True:
                self._inbox.put((wire.read(replies), time.monotonic()))
        self._inbox.put((None, time.monotonic()))

    def _next(self, patience: float) -> Message | None:
        """None if the process has died, or has been silent for too long."""
        deadline = time.monotonic() + patience
        while True:
            # Its children may hold the pipe open, so the end of the pipe is not enough.
            dead = self._process.poll() is not None
            try:
                message, arrival = self._inbox.get(timeout=5 if dead else POLL_SECONDS)
            except queue.Empty:
                if dead or time.monotonic() > deadline:
                    return None
                continue
            self.last_wait = max(arrival - self._asked, 0)
            if message is None:
                self._inbox.put((None, arrival))
                with contextlib.suppress(subprocess.TimeoutExpired):
                    self._process.wait(PORT_PATIENCE)
            return message

    def _silence(self, patience: float) -> Breakdown:
        status = self._process.poll()
        kind: Kind
        if status is None:
            self._dump_stack()
            kind = "hang"
            what = f"hung: no progress in {patience:.0f} s. If it is only slow, raise --timeout"
        elif status >= 0:
            kind, what = "crash", f"ended its process early, with exit status {status}"
        elif -status == signal.SIGSEGV:
            kind, what = "segfault", "died of a segfault (SIGSEGV)"
        else:
            kind, what = "crash", f"was killed by signal {-status} ({signal.strsignal(-status)})"
        dump = self._read("stack")
        # The thread that received the signal, or else the main one, which is listed last.
        crashed = status is not None and "Current thread" in dump
        start = dump.find("Current thread") if crashed else max(dump.lower().rfind("thread 0x"), 0)
        stack = [(_unescape(name), int(line)) for name, line in STACK_LINE.findall(dump[start:])]
        place = Project(str(self.tree.root), self.tree.support).innermost(stack)
        label = json.loads(self._read("status").partition("\n")[0] or "null")
        self.__exit__()
        return self._breakdown(kind, what, place, label)

    def _dump_stack(self) -> None:
        if hasattr(signal, "SIGUSR1"):
            self._process.send_signal(signal.SIGUSR1)
            for _ in range(25):
                started = bool(self._read("stack"))
                time.sleep(POLL_SECONDS)
                if started:
                    return

    def _breakdown(self, kind: Kind, what: str, place: Place, label: Message | None) -> Breakdown:
        side = self.tree.side
        log = self._tail("log").replace(f"{self.tree.root}{os.sep}", "")
        divergence = in_module(Divergence(kind, f"The {side} {what}", side, log=log), label)
        return Breakdown(located(divergence, place, place if side == "original" else None))

    def _read(self, name: str) -> str:
        path = self._folder / name
        return path.read_text("utf-8", "replace") if path.exists() else ""

    def _tail(self, name: str) -> str:
        return "\n".join(self._read(name).strip().splitlines()[-LOG_LINES:])


def _unescape(name: str) -> str:
    """faulthandler writes characters beyond ASCII as escapes."""
    escape = r"\\(?:x([0-9a-f]{2})|u([0-9a-f]{4})|U([0-9a-f]{8}))"
    return re.sub(escape, lambda found: chr(int(found[found.lastindex or 1], 16)), name)
