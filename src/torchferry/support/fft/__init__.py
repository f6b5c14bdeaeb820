"""`torch.fft`."""

from .._core.namespace import seal as _seal
from .transforms import *

_seal(globals())
