"""The one exception that torchferry raises on purpose."""


class TorchferryError(Exception):
    """A command could not run. The message names the cause and, where there is one, the fix."""
