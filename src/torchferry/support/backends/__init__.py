"""`torch.backends`. Its switches choose among PyTorch's kernels, so they are only remembered."""

from .._core.namespace import seal as _seal

_seal(globals())
