"""Finding and choosing the accelerator."""

import contextlib
from typing import Any, Iterator

from .. import _backend as B
from .._core import devices
from .._tensor.types import _BY_NAME

FloatTensor = _BY_NAME["torch.cuda.FloatTensor"]
DoubleTensor = _BY_NAME["torch.cuda.DoubleTensor"]
HalfTensor = _BY_NAME["torch.cuda.HalfTensor"]
LongTensor = _BY_NAME["torch.cuda.LongTensor"]
IntTensor = _BY_NAME["torch.cuda.IntTensor"]
ByteTensor = _BY_NAME["torch.cuda.ByteTensor"]
BoolTensor = _BY_NAME["torch.cuda.BoolTensor"]
_current = [0]


def is_available() -> bool:
    return B.accelerator_count() > 0


def is_initialized() -> bool:
    return is_available()


def is_bf16_supported(including_emulation: bool = True) -> bool:
    """Where the target lacks a kernel, the call is cast, which counts as emulation."""
    return including_emulation and is_available() and "bfloat16" in B.DTYPES


def device_count() -> int:
    return B.accelerator_count()


def current_device() -> int:
    return B.current_accelerator() if is_available() else _current[0]


def set_device(device: Any) -> None:
    if isinstance(device, int) and device < 0:
        return
    _current[0] = devices.device(device).index or 0
    if is_available():
        B.select_accelerator(_current[0])


@contextlib.contextmanager
def device(device: Any) -> Iterator[None]:
    before = current_device()
    set_device(before if device is None else device)
    try:
        yield
    finally:
        set_device(before)


def device_of(obj: B.Tensor) -> Any:
    return device(B.device_of(obj)[1])


def get_device_name(device: Any = None) -> str:
    return f"{B.NAME} {'accelerator' if is_available() else 'CPU'}"


def synchronize(device: Any = None) -> None:
    B.synchronize()


def empty_cache() -> None:
    """The target manages its own memory."""


def manual_seed(seed: int) -> None:
    """One stream serves every device; without an accelerator, this must not reset the CPU's."""
    if is_available():
        B.seed(int(seed))


manual_seed_all = manual_seed
