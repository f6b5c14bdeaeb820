"""Devices. "cuda" stands for the target's accelerator, whichever make it is."""

import warnings
from typing import Any, Optional

from .. import _backend as B
from .errors import refuse

_ACCELERATORS = ("cuda", "gpu", "npu", "xpu", "mps")


class device:
    def __init__(self, type: Any, index: Optional[int] = None) -> None:
        if isinstance(type, int):
            type, index = "cuda", type
        kind, _, number = str(type).partition(":")
        if kind not in ("cpu", "meta", *_ACCELERATORS) or (number and not number.isdigit()):
            raise RuntimeError(f"Invalid device string: {type!r}")
        self.type = kind
        self.index = int(number) if number else index

    def __str__(self) -> str:
        return self.type if self.index is None else f"{self.type}:{self.index}"

    def __repr__(self) -> str:
        index = "" if self.index is None else f", index={self.index}"
        return f"device(type='{self.type}'{index})"

    def __eq__(self, other: object) -> bool:
        # A plain string is no device in PyTorch. The target's own devices have `type`.
        return hasattr(other, "type") and str(other) == str(self)

    def __hash__(self) -> int:
        return hash(str(self))

    def __enter__(self) -> "device":
        warn_unless_default(self)
        return self

    def __exit__(self, *error: object) -> None:
        pass


def device_of(x: B.Tensor) -> device:
    return device(*B.device_of(x))


def default_device() -> device:
    return device_of(B.full((), 0, B.DTYPES["float32"]))


def warn_unless_default(wanted: device) -> None:
    """A tensor made without a device is on the target's default one, whatever was asked for."""
    default = default_device()
    if device_of(place(B.full((), 0, B.DTYPES["float32"]), wanted)) != default:
        warnings.warn(
            f"new tensors are still made on {default}, {B.NAME}'s default device. Pass "
            f"device='{wanted}' to each",
            stacklevel=3,
        )


def place(x: B.Tensor, where: Any) -> B.Tensor:
    """`x` on that device. None leaves it on the target's default one."""
    if where is None or B.is_traced(x):
        return x
    wanted = device(where)
    if wanted.type == "meta":
        refuse("device 'meta'", f"{B.NAME} has no tensors without data. Build on a real device.")
    kind = "cpu" if wanted.type == "cpu" else "cuda"
    if kind == "cuda" and not B.accelerator_count():
        warnings.warn(f"{B.NAME} has no accelerator here, so '{wanted}' is the CPU", stacklevel=1)
        return x
    now, index = B.device_of(x)
    if now == kind and (kind == "cpu" or wanted.index in (None, index)):
        return x
    return B.to_device(x, kind, wanted.index)
