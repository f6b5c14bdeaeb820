"""The worker's end of its line to torchferry."""

from __future__ import annotations

import faulthandler
import importlib
import os
import signal
import threading
import time

from . import wire
from .wire import Message


class Channel:
    """Takes over standard input and output. What frameworks and scripts print goes to the log.

    The first message is the `job`. It names the module whose `serve(channel)` does the work, and
    a `folder` for the worker's own files.
    """

    def __init__(self) -> None:
        self._requests, self._replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._replies.write(b"\n" + wire.GREETING)
        self._replies.flush()
        self.job = self.receive()

    def send(self, message: Message) -> None:
        try:
            wire.write(self._replies, message)
        except BrokenPipeError:
            os._exit(0)

    def receive(self) -> Message:
        """The next request. The process ends here when there is none, whatever it was running."""
        try:
            return wire.read(self._requests)
        except EOFError:
            os._exit(0)

    def close(self) -> None:
        self._requests.close()
        self._replies.close()

    def report_stacks(self) -> None:
        """Lets torchferry see where this process dies or hangs.

        Call it after importing the framework, which installs signal handlers of its own.
        """
        stack = os.open(os.path.join(self.job["folder"], "stack"), os.O_WRONLY | os.O_CREAT)
        faulthandler.enable(stack)
        if hasattr(signal, "SIGUSR1"):
            faulthandler.register(signal.SIGUSR1, stack)


def _end_with(parent: int) -> None:
    """A worker has a session of its own, so nothing else ends it if torchferry is killed."""
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


def main() -> None:
    threading.Thread(target=_end_with, args=[os.getppid()], daemon=True).start()
    channel = Channel()
    importlib.import_module(".." + channel.job["module"], __package__).serve(channel)
