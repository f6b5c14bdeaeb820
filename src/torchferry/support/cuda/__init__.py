"""`torch.cuda`, for the target's accelerator, whichever make it is."""

from .._core.namespace import seal as _seal
from .accelerator import *
from .host_memory import *
from .memory import *
from .random import *
from .streams import *

# Code asks this before it saves a device's random state, which the host's covers here.
_initialized = False

_seal(globals())
