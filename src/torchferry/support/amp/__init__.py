"""`torch.amp`."""

from .._core.namespace import seal as _seal
from .autocast_mode import autocast, custom_bwd, custom_fwd, is_autocast_available
from .grad_scaler import GradScaler

_seal(globals())
