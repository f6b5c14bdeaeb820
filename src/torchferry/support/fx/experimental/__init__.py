"""`torch.fx.experimental`."""

from ..._core.namespace import seal as _seal

_seal(globals())
