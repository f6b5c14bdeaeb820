"""Checks and arithmetic that PyTorch's compiler can follow. In a port they are plain Python."""

import builtins
from typing import Any, Callable, Optional

from .. import _backend as B
from .conversion import is_nonzero

_Message = Optional[Callable[[], str]]


class SymInt:
    """It has no instances, nor have its kin: sizes are plain numbers."""


class SymFloat:
    pass


class SymBool:
    pass


sym_int = builtins.int
sym_float = builtins.float
sym_max = builtins.max
sym_min = builtins.min
sym_sum = builtins.sum


def sym_not(a: Any) -> bool:
    return not a


def sym_ite(b: Any, t: Any, f: Any) -> Any:
    return t if b else f


def _check_with(error_type: Any, cond: Any, message: _Message = None) -> None:
    if not cond:
        raise error_type(
            "Expected cond to be True, but got False." if message is None else message()
        )


def _check(cond: Any, message: _Message = None) -> None:
    _check_with(RuntimeError, cond, message)


def _check_value(cond: Any, message: _Message = None) -> None:
    _check_with(ValueError, cond, message)


def _check_is_size(i: Any, message: _Message = None) -> None:
    _check(i >= 0, message)


def _check_tensor_all_with(error_type: Any, cond: B.Tensor, message: _Message = None) -> None:
    _check_with(error_type, B.to_numpy(cond).all(), message)


def _check_tensor_all(cond: B.Tensor, message: _Message = None) -> None:
    _check_tensor_all_with(RuntimeError, cond, message)


def _assert_async(input: B.Tensor, assert_msg: str = "Expected a nonzero value") -> None:
    _check(is_nonzero(input), lambda: assert_msg)
