"""`torch.cpu`."""

from .._core.namespace import seal as _seal


def is_available() -> bool:
    return True


def device_count() -> int:
    return 1


def current_device() -> str:
    return "cpu"


def set_device(device: object) -> None:
    """There is only one."""


def synchronize(device: object = None) -> None:
    """Its results are ready whenever they are read."""


_seal(globals())
