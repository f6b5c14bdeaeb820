"""`torch.func`, made of backward passes and loops."""

from .._core.namespace import seal as _seal
from .._vmap_internals import vmap
from ..nn.utils.stateless import functional_call
from .derivatives import *
from .modules import *

_seal(globals())
