"""`torch.cuda`, for the target's accelerator, whichever make it is."""

from .._core.namespace import seal as _seal
from .accelerator import *
from .host_memory import *

_seal(globals())
