"""Collectives that return their result. It is complete at once, so it is an ordinary tensor."""

from typing import Any

from .. import _backend as B
from .._ops.joining import cat
from ._exchange import ReduceOp
from .groups import _joined, get_world_size
from .nn import functional as _differentiable


class AsyncCollectiveTensor:
    """Nothing is left pending, so nothing is an instance; making one gives the tensor itself."""

    def __new__(cls, elem: B.Tensor) -> Any:
        return elem


def wait_tensor(tensor: B.Tensor) -> B.Tensor:
    return tensor


def _group(group: Any) -> Any:
    if isinstance(group, list) and group != list(range(get_world_size())):
        raise ValueError("a list of ranks must be all of them. Pass a group from new_group.")
    return _joined(None if isinstance(group, list) else group)


def all_reduce(self: B.Tensor, reduceOp: str, group: Any, tag: str = "") -> B.Tensor:
    """`tag` only tells apart groups that have the same ranks."""
    return _differentiable.all_reduce(self, ReduceOp[reduceOp.upper()], _group(group))


def all_gather_tensor(self: B.Tensor, gather_dim: int, group: Any, tag: str = "") -> B.Tensor:
    return cat(_differentiable.all_gather(self, _group(group)), gather_dim)


def reduce_scatter_tensor(
    self: B.Tensor, reduceOp: str, scatter_dim: int, group: Any, tag: str = ""
) -> B.Tensor:
    members = _group(group)
    length, rest = divmod(B.shape(self)[scatter_dim], members.size())
    if rest:
        raise AssertionError(f"dimension {scatter_dim} must be a multiple of the group's size")
    start, axis = length * members.rank(), scatter_dim % B.ndim(self)
    return B.clone(B.take_range(all_reduce(self, reduceOp, members), axis, start, start + length))
