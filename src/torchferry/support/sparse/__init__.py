"""`torch.sparse`, for the coordinate layout."""

from .._core.namespace import seal as _seal
from .._ops.products import addmm, mm
from .functions import *

_seal(globals())
