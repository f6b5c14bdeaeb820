"""`torch.ops`. Programs reach only a few operators this way."""

from .._core.namespace import seal as _seal

_seal(globals())
