"""Gathers what a script prints and logs, with the line that did it."""

from __future__ import annotations

import codecs
import io
import logging
import sys
from typing import Any, Callable

from .frameworks import Framework, wrap


class _Stream(io.RawIOBase):
    """Lies under the text layer, which scripts like to replace with one of another encoding."""

    def __init__(self, descriptor: int, keep: Callable[[str, Any], None]) -> None:
        self._descriptor, self._keep = descriptor, keep
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._descriptor

    def write(self, data: Any) -> int:
        self._keep(self._decoder.decode(bytes(data)), sys._getframe(1))
        return len(data)

    def close(self) -> None:
        """A discarded text layer closes what lies under it."""


class Printing:
    """Standard output counts, unless the framework itself wrote it.

    Standard error is full of warnings and progress bars, so only the user's own code counts there.
    """

    def __init__(self, framework: Framework) -> None:
        self.framework, self.project = framework, framework.project
        self._pieces: dict[str, list[Any]] = {"printed": [], "logged": []}
        self._packages = {framework.api.__name__, framework.native.__name__}
        self._stderr = sys.stderr
        sys.stdout, sys.stderr = (
            io.TextIOWrapper(_Stream(*stream), "utf-8", "backslashreplace", write_through=True)  # type: ignore[type-var]
            for stream in ((1, self._keep_output), (2, self._keep_error))
        )
        wrap(logging.Logger, "callHandlers", self._keep_record)

    def take(self) -> dict[str, list[Any]]:
        """For each stream, the (text, place) pieces since the last call."""
        if not getattr(sys.stdout, "closed", False) and hasattr(sys.stdout, "flush"):
            sys.stdout.flush()
        pieces, self._pieces = self._pieces, {name: [] for name in self._pieces}
        return pieces

    def _keep(self, stream: str, text: str) -> None:
        self._pieces[stream].append((self.framework.neutral(text, False), self.project.here()))

    def _keep_output(self, text: str, writer: Any) -> None:
        module = writer.f_globals.get("__name__") or ""
        # Carried libraries keep their own names, so they count on both sides.
        if module.partition(".")[0] not in self._packages:
            self._keep("printed", text)

    def _keep_error(self, text: str, writer: Any) -> None:
        self._stderr.write(text)
        self._stderr.flush()
        # A script's own class may stand between the stream and whoever writes.
        relayed = writer.f_code.co_name in ("write", "flush")
        if self.project.path_of(writer.f_code.co_filename) and not relayed:
            self._keep("logged", text)

    def _keep_record(self, handle: Callable[..., None], logger: Any, record: Any) -> None:
        if self.project.path_of(record.pathname):
            try:
                self._keep("logged", record.getMessage() + "\n")
            except (TypeError, ValueError, KeyError):
                self._keep("logged", f"{record.msg}\n")  # `logging` forgives a wrong format too.
        handle(logger, record)
