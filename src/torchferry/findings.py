"""What torchferry has to say about one place in the user's code."""

from dataclasses import dataclass
from typing import Literal

Severity = Literal["error", "warning", "note"]


@dataclass(frozen=True, order=True)
class Finding:
    """`path` is relative to the input, with forward slashes. Lines and columns count from 1.

    `message` gives the cause and then the next step. In a notebook, `cell` counts from 1 and
    `line` is within that cell; elsewhere `cell` is 0.
    """

    path: str
    line: int
    column: int
    code: str
    severity: Severity
    api: str
    message: str
    cell: int = 0
