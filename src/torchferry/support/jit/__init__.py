"""`torch.jit`."""

from .._core.namespace import seal as _seal
from ._types import isinstance
from .eager import *
from .eager import _unchanged as _overload
from .eager import _unchanged as _overload_method
from .eager import _unchanged as _script_if_tracing
from .eager import _unwrap_optional

_seal(globals())
