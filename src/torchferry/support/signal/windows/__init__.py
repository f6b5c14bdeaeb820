"""`torch.signal.windows`."""

from ..._core.namespace import seal as _seal
from .shapes import *

_seal(globals())
