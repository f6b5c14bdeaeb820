"""Port PyTorch projects to other frameworks, and prove that the port computes the same thing."""

from torchferry.errors import TorchferryError
from torchferry.findings import Finding, Severity

__version__ = "0.1.0"
__all__ = ["Finding", "Severity", "TorchferryError"]
