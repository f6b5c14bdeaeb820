"""A worker's process: starts it, talks to it, and says how it died or where it hangs."""

from __future__ import annotations

import contextlib
import os
import queue
import re
import signal
import subprocess
import tempfile
import threading
import time
from pathlib import Path
from typing import Any, Mapping, Sequence

from . import wire
from .wire import Message

LAUNCHER = Path(__file__).with_name("launch.py")
POLL_SECONDS = 0.2
# How long a process may take to start, and to end once it has closed its pipe.
START_SECONDS = 300.0
EXIT_SECONDS = 60.0
LOG_LINES = 25
STACK_LINE = re.compile(r'^  File "(.*)", line (\d+)', re.MULTILINE)


class Silence(Exception):
    """A worker died with `status`, or hung if that is None. `stack` is innermost first."""

    def __init__(self, status: int | None, stack: list[tuple[str, int]], log: str) -> None:
        super().__init__(log)
        self.status, self.stack, self.log = status, stack, log


class Worker:
    """Runs `serve(channel)` of a module of torchferry, under any interpreter that has NumPy.

    `python` is that interpreter, or a fork server that runs it. `environment` holds defaults.
    """

    def __init__(
        self,
        python: str | ForkServer,
        module: str,
        job: Message,
        cwd: Path,
        scratch: Path,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        self.folder = Path(tempfile.mkdtemp(dir=scratch))
        self.last_wait = 0.0
        self._closed = False
        self._inbox: queue.SimpleQueue[tuple[Message | None, float]] = queue.SimpleQueue()
        self._process: Any
        with open(self.folder / "log", "wb") as log:
            if isinstance(python, ForkServer):
                self._process = _Fork(python, self.folder, cwd)
            else:
                self._process = subprocess.Popen(
                    [python, str(LAUNCHER)],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    cwd=cwd,
                    # A killed process cannot tidy up its temporary files.
                    env={**(environment or {}), **os.environ, "TMPDIR": str(self.folder)},
                    start_new_session=True,
                )
        self.pid: int = self._process.pid
        threading.Thread(target=self._listen, daemon=True).start()
        self.send({**job, "module": module, "folder": str(self.folder)})

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        with contextlib.suppress(ProcessLookupError, PermissionError):
            if hasattr(os, "killpg"):
                os.killpg(self.pid, signal.SIGKILL)  # With its data loaders.
            else:
                self._process.kill()
        self._wait()
        with contextlib.suppress(OSError):
            self._process.stdin.close()

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    def send(self, message: Message) -> None:
        if not self._closed:
            with contextlib.suppress(BrokenPipeError):  # `receive` says what became of it.
                wire.write(self._process.stdin, message)
        self._asked = time.monotonic()

    def receive(self, patience: float = START_SECONDS) -> Message:
        """Raises Silence, and ends the process, if it dies or says nothing for that long."""
        deadline, dead = time.monotonic() + patience, False
        while True:
            try:
                message, arrival = self._inbox.get(timeout=5 if dead else POLL_SECONDS)
            except queue.Empty:
                if dead or time.monotonic() > deadline:
                    raise self._silence() from None
                # Its children may hold the pipe open, so the end of the pipe is not enough.
                dead = not self.running
                continue
            self.last_wait = max(arrival - self._asked, 0)
            if message is not None:
                return message
            self._inbox.put((None, arrival))
            self._wait()
            raise self._silence()

    def read(self, name: str) -> str:
        """A file in the worker's folder, such as its `log`."""
        path = self.folder / name
        return path.read_text("utf-8", "replace") if path.exists() else ""

    def log_tail(self) -> str:
        return "\n".join(self.read("log").strip().splitlines()[-LOG_LINES:])

    def _listen(self) -> None:
        with self._process.stdout as replies, contextlib.suppress(EOFError, ValueError):
            while replies.readline() not in (wire.GREETING, b""):
                pass
            while True:
                self._inbox.put((wire.read(replies), time.monotonic()))
        self._inbox.put((None, time.monotonic()))

    def _wait(self) -> None:
        deadline = time.monotonic() + EXIT_SECONDS
        while self.running and time.monotonic() < deadline:
            time.sleep(0.01)

    def _silence(self) -> Silence:
        status = self._process.poll()
        if status is None:
            self._dump_stack()
        dump = self.read("stack")
        # The thread that received the signal, or else the main one, which is listed last.
        crashed = status is not None and "Current thread" in dump
        start = dump.find("Current thread") if crashed else max(dump.lower().rfind("thread 0x"), 0)
        stack = [(_unescape(name), int(line)) for name, line in STACK_LINE.findall(dump[start:])]
        self.close()
        return Silence(status, stack, self.log_tail())

    def _dump_stack(self) -> None:
        if hasattr(signal, "SIGUSR1"):
            os.kill(self.pid, signal.SIGUSR1)
            for _ in range(25):
                started = bool(self.read("stack"))
                time.sleep(POLL_SECONDS)
                if started:
                    return


class ForkServer(Worker):
    """Imports `preload` once, for all the workers that are started from it."""

    def __init__(
        self,
        python: str,
        preload: Sequence[str],
        scratch: Path,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        job = {"preload": list(preload)}
        super().__init__(python, "workers.forking", job, scratch, scratch, environment)

    def ask(self, **request: Any) -> Message:
        self.send(request)
        return self.receive()


class _Fork:
    """A fork server's child, with as much of `subprocess.Popen` as `Worker` uses."""

    def __init__(self, server: ForkServer, folder: Path, cwd: Path) -> None:
        for name in ("requests", "replies"):
            os.mkfifo(folder / name)
        self._server = server
        self._status: int | None = None
        self.pid = server.ask(folder=str(folder), cwd=str(cwd))["pid"]
        self.stdin = (folder / "requests").open("wb")
        self.stdout = (folder / "replies").open("rb")

    def poll(self) -> int | None:
        if self._status is None:
            try:
                self._status = self._server.ask(poll=self.pid)["status"]
            except Silence:
                self._status = -signal.SIGKILL  # A worker ends with its parent.
        return self._status


def _unescape(name: str) -> str:
    """faulthandler writes characters beyond ASCII as escapes."""
    escape = r"\\(?:x([0-9a-f]{2})|u([0-9a-f]{4})|U([0-9a-f]{8}))"
    return re.sub(escape, lambda found: chr(int(found[found.lastindex or 1], 16)), name)
