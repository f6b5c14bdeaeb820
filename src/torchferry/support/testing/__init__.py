"""`torch.testing`."""

from .._core.namespace import seal as _seal
from .comparison import *

_seal(globals())
