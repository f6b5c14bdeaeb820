"""`torch.version`."""

from .torch_version import __version__  # noqa: F401

cuda = None
hip = None
