"""`torch.nn.utils`."""

from ..._core.namespace import seal as _seal
from .clip_grad import *

_seal(globals())
