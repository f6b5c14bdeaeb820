"""Collects what a comparison finds into its result."""

from dataclasses import replace
from typing import Any

from torchferry.findings import Finding, Severity
from torchferry.verification.result import Divergence, Verification
from torchferry.verification.worker.project import Place


def describe_place(place: Place) -> str:
    return f" at {place[0]}:{place[1]}" if place else ""


def place_of(divergence: Divergence) -> Place:
    return (divergence.path, divergence.line or 1) if divergence.path else None


def located(divergence: Divergence, place: Place, source_place: Place) -> Divergence:
    path, line = place or (None, None)
    source_path, source_line = source_place or (None, None)
    return replace(
        divergence, path=path, line=line, source_path=source_path, source_line=source_line
    )


def in_module(divergence: Divergence, label: dict[str, Any] | None) -> Divergence:
    if label is None:
        return divergence
    return replace(divergence, module=label["module"], class_name=label["class"])


class Verdict:
    """Findings with no line of their own go to the top of `entry`, the file that was run."""

    def __init__(self, result: Verification, entry: str) -> None:
        self.result = result
        self.entry = entry
        self.compared: set[tuple[str, str]] = set()  # The kind and name of each tensor.

    @property
    def diverged(self) -> bool:
        return self.result.first_divergence is not None

    def note(self, code: str, message: str, place: Place = None) -> None:
        self._add("note", code, message, place)

    def not_compared(self, code: str, message: str, place: Place = None) -> None:
        if self.result.status == "match":
            self.result.status = "partial"
        self._add("warning", code, message, place)

    def explained_by_rounding(self) -> None:
        self.note(
            "verify-rounding",
            "Some differences are beyond the tolerance, but of the size of those between PyTorch "
            "and a second PyTorch run that rounds differently",
        )

    def diverge(self, divergence: Divergence) -> None:
        """Only the first counts: whatever follows it may be its effect."""
        if self.diverged:
            return
        self.result.first_divergence = divergence
        self.result.status = "failed" if divergence.side == "original" else "mismatch"
        broke = divergence.kind in ("crash", "hang", "segfault")
        code = f"verify-{divergence.kind}" if broke else "verify-mismatch"
        self._add(
            "error", code, divergence.message, place_of(divergence), divergence.class_name or ""
        )

    def _add(
        self, severity: Severity, code: str, message: str, place: Place, api: str = ""
    ) -> None:
        path, line = place or (self.entry, 1)
        finding = Finding(path, line, 1, code, severity, api, message)
        if finding not in self.result.findings:
            self.result.findings.append(finding)
