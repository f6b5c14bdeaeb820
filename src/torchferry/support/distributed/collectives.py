"""Collectives on tensors. Each has finished when it returns, `async_op` or not."""

import functools
import inspect
from typing import Any, Callable, List, Optional, Sequence

from .. import _backend as B
from .._base.errors import refuse
from .._core import dtypes, views
from .._core.arguments import count_of
from .._core.grad_mode import no_grad
from .._core.launchers import engine
from . import _exchange
from ._exchange import from_wire, gathered, reduced, shared, to_wire
from .groups import GroupMember, ProcessGroup, _joined, _resolved, get_rank, get_world_size

ReduceOp = _exchange.ReduceOp
reduce_op = ReduceOp


class Work:
    def wait(self, timeout: Any = None) -> bool:
        return True

    def is_completed(self) -> bool:
        return True


def _collective(function: Callable[..., None]) -> Callable[..., Optional[Work]]:
    """Resolves `group`, skips a process that is not in it, and answers `async_op`."""
    signature = inspect.signature(function)

    @functools.wraps(function)
    def run(*args: Any, **kwargs: Any) -> Optional[Work]:
        given = signature.bind(*args, **kwargs).arguments
        given["group"] = _resolved(given.get("group"))
        if given["group"] is None:
            return None
        with no_grad():
            function(**given)
        return Work() if given.get("async_op") else None

    return run


def _peer(
    group: ProcessGroup, overall: Optional[int], within: Optional[int], usual: Any = None
) -> int:
    """A global rank, from either way of naming one."""
    if overall is not None and within is not None:
        raise ValueError("Can't specify both group_rank and global_rank")
    found = group.ranks[within] if within is not None else usual if overall is None else overall
    if found not in group.ranks:
        raise ValueError(f"Name a rank that is in the group, not {found}")
    return found


def _fill(target: B.Tensor, value: B.Tensor) -> None:
    if count_of(target) != count_of(value) or B.dtype(target) is not B.dtype(value):
        raise ValueError(f"an output of shape {B.shape(target)} has the wrong size or dtype")
    views.write(target, B.reshape(value, B.shape(target)))


def _one_each(items: Any, group: ProcessGroup) -> Sequence[Any]:
    if items is None or len(items) != group.size():
        raise ValueError(f"expected a list with one item for each of {group.size()} processes")
    return items


def _flat(x: B.Tensor) -> B.Tensor:
    return B.reshape(x, (count_of(x),))


def _cut(flat: B.Tensor, counts: Sequence[int], index: int) -> B.Tensor:
    if sum(counts) != count_of(flat):
        raise ValueError(f"{count_of(flat)} elements cannot be split into {list(counts)}")
    return B.take_range(flat, 0, sum(counts[:index]), sum(counts[: index + 1]))


def _ragged(flat: B.Tensor, counts: Sequence[int], group: ProcessGroup) -> List[B.Tensor]:
    """Gathers 1-D tensors of these lengths."""
    if count_of(flat) != counts[group.rank()]:
        raise ValueError("this process's tensor does not have the size of its output")
    padding = B.full((max(counts) - count_of(flat),), 0, B.dtype(flat), flat)
    parts = gathered(B.concat([flat, padding], 0), group)
    return [B.take_range(part, 0, 0, count) for part, count in zip(parts, counts)]


@_collective
def all_reduce(
    tensor: B.Tensor, op: Any = ReduceOp.SUM, group: Any = None, async_op: bool = False
) -> None:
    _fill(tensor, reduced(tensor, op, group))


@_collective
def all_reduce_coalesced(
    tensors: Any, op: Any = ReduceOp.SUM, group: Any = None, async_op: bool = False
) -> None:
    for tensor in tensors if isinstance(tensors, (list, tuple)) else [tensors]:
        all_reduce(tensor, op, group)


@_collective
def reduce(
    tensor: B.Tensor,
    dst: Optional[int] = None,
    op: Any = ReduceOp.SUM,
    group: Any = None,
    async_op: bool = False,
    group_dst: Optional[int] = None,
) -> None:
    total = reduced(tensor, op, group)
    if get_rank() == _peer(group, dst, group_dst):
        _fill(tensor, total)


@_collective
def broadcast(
    tensor: B.Tensor,
    src: Optional[int] = None,
    group: Any = None,
    async_op: bool = False,
    group_src: Optional[int] = None,
) -> None:
    _fill(tensor, shared(tensor, _peer(group, src, group_src), group))


@_collective
def all_gather(
    tensor_list: List[B.Tensor], tensor: B.Tensor, group: Any = None, async_op: bool = False
) -> None:
    counts = [count_of(x) for x in _one_each(tensor_list, group)]
    for target, part in zip(tensor_list, _ragged(_flat(tensor), counts, group)):
        _fill(target, part)


@_collective
def all_gather_into_tensor(
    output_tensor: B.Tensor, input_tensor: B.Tensor, group: Any = None, async_op: bool = False
) -> None:
    _fill(output_tensor, B.concat(gathered(_flat(input_tensor), group), 0))


@_collective
def gather(
    tensor: B.Tensor,
    gather_list: Any = None,
    dst: Optional[int] = None,
    group: Any = None,
    async_op: bool = False,
    group_dst: Optional[int] = None,
) -> None:
    parts = gathered(tensor, group)
    if get_rank() == _peer(group, dst, group_dst, 0):
        for target, part in zip(_one_each(gather_list, group), parts):
            _fill(target, part)


@_collective
def scatter(
    tensor: B.Tensor,
    scatter_list: Any = None,
    src: Optional[int] = None,
    group: Any = None,
    async_op: bool = False,
    group_src: Optional[int] = None,
) -> None:
    source = _peer(group, src, group_src, 0)
    parts = _one_each(scatter_list, group) if get_rank() == source else [tensor] * group.size()
    joined = shared(B.concat([_flat(part) for part in parts], 0), source, group)
    _fill(tensor, _cut(joined, [count_of(tensor)] * group.size(), group.rank()))


@_collective
def reduce_scatter(
    output: B.Tensor,
    input_list: List[B.Tensor],
    op: Any = ReduceOp.SUM,
    group: Any = None,
    async_op: bool = False,
) -> None:
    total = reduced(B.concat([_flat(x) for x in _one_each(input_list, group)], 0), op, group)
    _fill(output, _cut(total, [count_of(x) for x in input_list], group.rank()))


@_collective
def reduce_scatter_tensor(
    output: B.Tensor,
    input: B.Tensor,
    op: Any = ReduceOp.SUM,
    group: Any = None,
    async_op: bool = False,
) -> None:
    total = reduced(_flat(input), op, group)
    _fill(output, _cut(total, [count_of(output)] * group.size(), group.rank()))


all_gather_single = _all_gather_base = all_gather_into_tensor
reduce_scatter_single = _reduce_scatter_base = reduce_scatter_tensor


def _swapped(flat: B.Tensor, counts: Sequence[int], group: ProcessGroup) -> List[B.Tensor]:
    """What each member has for this one, given how much of `flat` goes to each."""
    own = B.concat([B.full((1,), count, dtypes.int64, flat) for count in counts], 0)
    table = [B.to_numpy(row).tolist() for row in gathered(own, group)]
    everything = _ragged(flat, [sum(row) for row in table], group)
    return [_cut(part, row, group.rank()) for part, row in zip(everything, table)]


@_collective
def all_to_all(
    output_tensor_list: List[B.Tensor],
    input_tensor_list: List[B.Tensor],
    group: Any = None,
    async_op: bool = False,
) -> None:
    parts = [_flat(x) for x in _one_each(input_tensor_list, group)]
    received = _swapped(B.concat(parts, 0), [count_of(part) for part in parts], group)
    for target, part in zip(_one_each(output_tensor_list, group), received):
        _fill(target, part)


@_collective
def all_to_all_single(
    output: B.Tensor,
    input: B.Tensor,
    output_split_sizes: Any = None,
    input_split_sizes: Any = None,
    group: Any = None,
    async_op: bool = False,
) -> None:
    rows = B.shape(input)[0]
    sizes = _one_each(input_split_sizes or [rows // group.size()] * group.size(), group)
    width = count_of(input) // (rows or 1)
    received = _swapped(_flat(input), [size * width for size in sizes], group)
    if output_split_sizes and sum(output_split_sizes) != B.shape(output)[0]:
        raise ValueError("output_split_sizes does not match the output's first dimension")
    _fill(output, B.concat(received, 0))


@_collective
def barrier(group: Any = None, async_op: bool = False, device_ids: Any = None) -> None:
    """A process has one device, so `device_ids` can only name that."""
    B.to_numpy(reduced(B.full((1,), 0, dtypes.float32), ReduceOp.SUM, group))


def _other(group: Any, overall: Optional[int], within: Optional[int], tag: int) -> int:
    if tag or (overall is None and within is None):
        refuse("distributed.send and recv", "messages come in order from a named rank, untagged.")
    peer = _peer(_joined(group), overall, within)
    if peer == get_rank():
        raise ValueError("a process cannot send to itself")
    return peer


def send(
    tensor: B.Tensor,
    dst: Optional[int] = None,
    group: Any = None,
    tag: int = 0,
    group_dst: Optional[int] = None,
) -> None:
    peer = _other(group, dst, group_dst, tag)
    if count_of(tensor):
        engine().send(to_wire(tensor), peer)


@no_grad()
def recv(
    tensor: B.Tensor,
    src: Optional[int] = None,
    group: Any = None,
    tag: int = 0,
    group_src: Optional[int] = None,
) -> int:
    peer = _other(group, src, group_src, tag)
    if count_of(tensor):
        _fill(tensor, from_wire(engine().receive(to_wire(tensor), peer), tensor))
    return peer


def destroy_process_group(group: Any = None) -> None:
    """Neither engine can connect twice, so the connection stays until the process ends."""
    if _resolved(group) is GroupMember.WORLD:
        if get_world_size() > 1:
            barrier()  # Rank 0 holds the meeting point, and must not leave first.
        GroupMember.WORLD = None
