"""`torch.sparse`, for the coordinate layout."""

from .._core.namespace import seal as _seal
from .._ops.products import addmm, mm
from . import _arithmetic, _products, _structure  # Each registers its rules.
from .functions import *

_seal(globals())
