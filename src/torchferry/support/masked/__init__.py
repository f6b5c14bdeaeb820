"""`torch.masked`."""

from .._core.namespace import seal as _seal
from .reductions import *

_seal(globals())
