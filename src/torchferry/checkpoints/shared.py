"""The support package's reader and writer.

They need only NumPy, but importing them by their own name would import a framework first.
"""

import importlib
import sys
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

__all__ = ["allowed", "machine", "reading", "records", "writing"]

if TYPE_CHECKING:
    from torchferry.support._files import allowed, machine, reading, records, writing
else:
    _package = ModuleType(f"{__package__}._files")
    _package.__path__ = [str(Path(__file__).parent.parent / "support" / "_files")]
    sys.modules[_package.__name__] = _package
    allowed, machine, reading, records, writing = (
        importlib.import_module(f"{_package.__name__}.{name}") for name in __all__
    )
