"""Port PyTorch projects to other frameworks, and prove that the port computes the same thing."""

import importlib
from typing import TYPE_CHECKING

from torchferry.errors import TorchferryError
from torchferry.findings import Finding, Severity

if TYPE_CHECKING:
    from torchferry.catalog.answers import Answer
    from torchferry.catalog.measured import Measurement
    from torchferry.catalog.search import lookup
    from torchferry.checkpoints.conversion import Weights, weights
    from torchferry.conformance.probing import probe
    from torchferry.conversion import Conversion, Usage, check, convert
    from torchferry.exporting.api import export
    from torchferry.exporting.result import Export
    from torchferry.running.api import run
    from torchferry.verification.api import verify
    from torchferry.verification.result import Verification

__version__ = "0.1.0"
__all__ = [
    "Answer",
    "Conversion",
    "Export",
    "Finding",
    "Measurement",
    "Severity",
    "TorchferryError",
    "Usage",
    "Verification",
    "Weights",
    "check",
    "convert",
    "export",
    "lookup",
    "probe",
    "run",
    "verify",
    "weights",
]

# Each name's module is imported on first use, so that the command line starts quickly.
_HOMES = {
    "Answer": "catalog.answers",
    "lookup": "catalog.search",
    "Measurement": "catalog.measured",
    "probe": "conformance.probing",
    "Conversion": "conversion",
    "Usage": "conversion",
    "check": "conversion",
    "convert": "conversion",
    "run": "running.api",
    "Export": "exporting.result",
    "export": "exporting.api",
    "Verification": "verification.result",
    "verify": "verification.api",
    "Weights": "checkpoints.conversion",
    "weights": "checkpoints.conversion",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
