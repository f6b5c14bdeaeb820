"""MindSpore's own functions and layers, with a fallback on each device that lacks one.

    from torchferry.mindspore import nn, ops

Importing this changes nothing in MindSpore.
"""

import importlib
from pathlib import Path

# The files are those that converted code gets. They load from here, and not as part of the
# support package, whose import patches MindSpore.
__path__ = [str(Path(__file__).parent / "support" / "_targets" / "mindspore" / "fallbacks")]

ops = importlib.import_module(f"{__name__}.ops")
nn = importlib.import_module(f"{__name__}.nn")
assume_device = importlib.import_module(f"{__name__}.devices").assume_device

__all__ = ["assume_device", "nn", "ops"]
