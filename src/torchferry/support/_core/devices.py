"""Devices. "cuda" stands for the target's accelerator, whichever make it is."""

import threading
import warnings
from typing import Any, Dict, List, Optional, Sequence, Tuple

from .. import _backend as B
from . import meta
from .modes import Mode, Proceed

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
        _chosen.outer.append(_chosen.default)
        choose_default(self)
        return self

    def __exit__(self, *error: object) -> None:
        choose_default(_chosen.outer.pop())


class _Chosen(threading.local):
    def __init__(self) -> None:
        self.default: Optional[device] = None
        self.outer: List[Optional[device]] = []


_chosen = _Chosen()


def choose_default(wanted: Optional[device]) -> None:
    """Where this thread's factories put a tensor when they are given no device."""
    _chosen.default = wanted
    _mode.hold_in_this_thread(wanted is not None)


def _supply_default(
    operation: Any, args: Sequence[Any], kwargs: Dict[str, Any], proceed: Proceed
) -> Any:
    is_given = kwargs.get("device") is not None or "device" in operation.positional[: len(args)]
    if operation.factory and not is_given:
        kwargs = {**kwargs, "device": _chosen.default}
    return proceed(args, kwargs)


_mode = Mode("default device", _supply_default)


def device_of(x: B.Tensor) -> device:
    return device("meta") if meta.is_meta(x) else device(*B.device_of(x))


def default_device() -> device:
    return device_of(place(B.full((), 0, B.DTYPES["float32"]), _chosen.default))


def located(where: Any) -> Optional[Tuple[str, Optional[int]]]:
    """One of PyTorch's spellings of a device, as the primitives take it. "cuda" is the current."""
    wanted = device("cpu" if where is None else where)
    if wanted.type in ("cpu", "meta") or not B.accelerator_count():
        return None
    return "cuda", B.current_accelerator() if wanted.index is None else wanted.index


def is_meta(where: Any) -> bool:
    return where is not None and device(where).type == "meta"


def place(x: B.Tensor, where: Any) -> B.Tensor:
    """`x` on that device. None leaves it where it is."""
    if where is None or B.is_traced(x):
        return x
    wanted = device(where)
    if wanted.type == "meta":
        return x if meta.is_meta(x) else meta.like(x)
    meta.refuse_copy_from(x)
    if wanted.type != "cpu" and not B.accelerator_count():
        warnings.warn(f"{B.NAME} has no accelerator here, so '{wanted}' is the CPU", stacklevel=1)
        return x
    destination = located(wanted) or ("cpu", None)
    return x if B.device_of(x) == destination else B.to_device(x, *destination)
