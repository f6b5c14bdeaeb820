"""The `meta` device: tensors that have a shape and a dtype, and take no memory.

Such a tensor is one of the target's own, over memory that is reserved and never written. An
operation on it runs on those values only to learn the shape of its result, which is then dropped.
"""

import threading
from typing import Any, Dict, Optional, Sequence

from .. import _backend as B
from . import dtypes
from .modes import Mode, Proceed, operands


class _Thread(threading.local):
    inferring = False


_thread = _Thread()


def is_meta(x: Any) -> bool:
    return id(x) in _mode.holders


def is_inferring() -> bool:
    """Whether the running operation has an operand on this device."""
    return _thread.inferring


def mark(x: B.Tensor) -> B.Tensor:
    _mode.hold_while_alive(x)
    return x


def empty(shape: Sequence[int], dtype: B.DType) -> B.Tensor:
    return mark(B.reserve(shape, dtype))


def like(x: B.Tensor, dtype: Optional[B.DType] = None) -> B.Tensor:
    result = empty(B.shape(x), B.dtype(x) if dtype is None else dtype)
    if B.requires_grad(x) and B.grad_enabled() and dtypes.kind_of(result) >= dtypes.FLOATING:
        B.set_requires_grad(result, True)
    return result


def require_values(what: str, x: Any = None) -> None:
    """For a result, or a shape, that depends on the values of `x` or of an operand."""
    if _thread.inferring or is_meta(x):
        raise RuntimeError(f"{what} cannot be called on meta tensors")


def refuse_copy_from(x: Any) -> None:
    if is_meta(x):
        raise NotImplementedError(
            "Cannot copy out of meta tensor; no data! To move a module, use to_empty()."
        )


def _emptied(result: Any) -> Any:
    if isinstance(result, B.TENSOR_TYPES):
        return result if is_meta(result) else like(result)
    if not isinstance(result, (tuple, list)) or not any(map(_is_or_holds_tensor, result)):
        return result
    parts = [_emptied(part) for part in result]
    return type(result)(*parts) if hasattr(result, "_fields") else type(result)(parts)


def _is_or_holds_tensor(value: Any) -> bool:
    return isinstance(value, (*B.TENSOR_TYPES, tuple, list))


def _infer(operation: Any, args: Sequence[Any], kwargs: Dict[str, Any], proceed: Proceed) -> Any:
    given = operands(args, kwargs)
    if not any(map(is_meta, given)):
        return proceed(args, kwargs)
    written = given[0] if operation.writes else kwargs.get("out")
    if written is not None:
        for operand in () if is_meta(written) else given:
            refuse_copy_from(operand)
        return written
    outer, _thread.inferring = _thread.inferring, True
    try:
        result = proceed(args, kwargs)
    finally:
        _thread.inferring = outer
    is_placed = str(kwargs.get("device") or "meta") != "meta"  # As by `zeros_like(x, device=...)`.
    return result if is_placed else _emptied(result)


_mode = Mode("meta", _infer)
