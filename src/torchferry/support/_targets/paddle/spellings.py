"""Calls that PyTorch has no meaning for, and Paddle has. They go to Paddle's own method.

A keyword that PyTorch lacks, such as `perm=`, says the same for every method.
"""

from typing import Any, Dict, Sequence

import paddle

from ..._core.autocasting import regions
from ..._tensor.patching import of_integers, steps_backwards

_LISTS = (list, tuple)
_Tensors = (paddle.Tensor, paddle.pir.Value)


def _is_many(value: Any) -> bool:
    return isinstance(value, _LISTS) or (isinstance(value, _Tensors) and value.ndim > 0)


def _shape(x: Any, args: Sequence[Any], kwargs: Dict[str, Any]) -> bool:
    """A tensor as the shape, a dtype by name, or a 0 in a list to keep an axis."""
    shape = args[0] if args else kwargs.get("shape")
    if type(shape) is int:
        return False
    if isinstance(shape, _LISTS):
        keeps = any(type(size) is int and not size for size in shape) and 0 not in x.shape
        return keeps or len(args) > 1
    return isinstance(shape, str) or _is_many(shape)


def _axes(x: Any, args: Sequence[Any], kwargs: Dict[str, Any]) -> bool:
    axis = args[0] if args else kwargs.get("axis")
    return type(axis) is not int and _is_many(axis)


def _dtype_second(x: Any, args: Sequence[Any], kwargs: Dict[str, Any]) -> bool:
    return len(args) > 1 and not isinstance(args[1], int)


def _product(x: Any, args: Sequence[Any], kwargs: Dict[str, Any]) -> bool:
    """With flags that transpose, or with mixed dtypes, as under `paddle.amp`."""
    if len(args) != 1:
        return len(args) > 1
    return isinstance(args[0], _Tensors) and args[0].dtype is not x.dtype and not regions.enabled


def _without_gradient(x: Any, args: Sequence[Any], kwargs: Dict[str, Any]) -> bool:
    """Paddle starts from ones where PyTorch asks for a scalar."""
    return not args and kwargs.keys() <= {"retain_graph"} and x._numel() != 1


SPELLINGS = {
    "__getitem__": steps_backwards,
    "__setitem__": steps_backwards,
    "reshape": _shape,
    "view": _shape,
    "transpose": _axes,
    "unsqueeze": _axes,
    "sum": _dtype_second,
    "mean": of_integers,
    "matmul": _product,
    "mm": _product,
    "bmm": _product,
    "backward": _without_gradient,
}
