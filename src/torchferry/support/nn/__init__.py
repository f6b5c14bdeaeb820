"""`torch.nn`."""

from .._core.namespace import seal as _seal
from .modules import *
from .parallel import DataParallel
from .parameter import Buffer, Parameter, UninitializedBuffer, UninitializedParameter

_seal(globals())
