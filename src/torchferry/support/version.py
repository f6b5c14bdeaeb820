"""`torch.version`."""

from . import __version__  # noqa: F401

cuda = None
hip = None
