"""PyTorch's functions and classes over another framework's own tensors.

This package is written by torchferry, and needs only that framework and NumPy.
"""

import importlib as _importlib

from . import _backend
from ._core.devices import device
from ._core.draws import Generator, default_generator
from ._core.errors import UnsupportedError, missing_import, unsupported, unsupported_decorator
from ._core.grad_mode import *
from ._core.namespace import seal as _seal
from ._core.results import Size
from ._ops.arithmetic import *
from ._ops.bessel import *
from ._ops.closeness import *
from ._ops.comparison import *
from ._ops.complexes import *
from ._ops.constants import *
from ._ops.contraction import *
from ._ops.conversion import *
from ._ops.copies import *
from ._ops.creation import *
from ._ops.discrete import *
from ._ops.exponentials import *
from ._ops.gamma import *
from ._ops.gathering import *
from ._ops.gaussian import *
from ._ops.joining import *
from ._ops.matrices import *
from ._ops.moments import *
from ._ops.norms import *
from ._ops.pointwise import *
from ._ops.products import *
from ._ops.rearranging import *
from ._ops.reductions import *
from ._ops.reshaping import *
from ._ops.runtime import *
from ._ops.runtime import _assert
from ._ops.sampling import *
from ._ops.scans import *
from ._ops.scattering import *
from ._ops.searching import *
from ._ops.slicing import *
from ._ops.softmax import *
from ._ops.sorting import *
from ._ops.spectrograms import *
from ._ops.trigonometry import *
from ._tensor.dispatch import *
from ._tensor.types import *
from .amp.autocast_mode import (
    autocast,
    get_autocast_cpu_dtype,
    get_autocast_dtype,
    get_autocast_gpu_dtype,
    is_autocast_cpu_enabled,
    is_autocast_enabled,
)
from .amp.grad_scaler import (
    GradScaler,
    _amp_foreach_non_finite_check_and_unscale_,
    _amp_update_scale_,
)
from .serialization import load, save

# The release of PyTorch whose behaviour this follows.
__version__ = "2.13.0"

_importlib.import_module(_backend.TARGET_PACKAGE + ".patches").install()
_seal(globals())
