"""`torch.distributed`, on the target's own engine."""

from .._core.namespace import seal as _seal
from .collectives import *
from .collectives import _all_gather_base, _reduce_scatter_base
from .groups import *
from .objects import *

_seal(globals())
