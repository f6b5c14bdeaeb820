"""`torch.linalg`."""

from .._core.namespace import seal as _seal
from .._ops.products import matmul
from .basics import *
from .elimination import *
from .measures import *
from .powers import *
from .reflections import *
from .spectra import *

_seal(globals())
