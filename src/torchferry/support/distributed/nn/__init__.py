"""`torch.distributed.nn`."""

from ..._core.namespace import seal as _seal
from .functional import *

_seal(globals())
