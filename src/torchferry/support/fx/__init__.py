"""The marks that code carries for PyTorch's symbolic tracer, which is not ported."""

from .._core.namespace import seal as _seal
from ._symbolic_trace import wrap

_seal(globals())
