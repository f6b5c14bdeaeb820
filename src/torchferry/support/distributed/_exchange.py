"""The three exchanges that the collectives are made of, for any shape and dtype."""

import enum
import functools
from typing import Any, Callable, List

from .. import _backend as B
from .._core import dtypes
from .._core.arguments import count_of
from .._core.launchers import engine
from .._core.promotion import cast
from .._ops.complexes import view_as_complex, view_as_real
from .._ops.pointwise import maximum, minimum
from .groups import ProcessGroup


class ReduceOp(enum.Enum):
    SUM, AVG, PRODUCT, MIN, MAX, BAND, BOR, BXOR = range(8)


ReduceOp.RedOpType = ReduceOp  # type: ignore[attr-defined]  # PyTorch's class of the members.


_COMBINE = {
    ReduceOp.SUM: B.add,
    ReduceOp.AVG: B.add,
    ReduceOp.PRODUCT: B.multiply,
    ReduceOp.MIN: minimum,
    ReduceOp.MAX: maximum,
    ReduceOp.BAND: B.bitwise_and,
    ReduceOp.BOR: B.bitwise_or,
    ReduceOp.BXOR: B.bitwise_xor,
}


def to_wire(x: B.Tensor) -> B.Tensor:
    """1-D, in a dtype that every engine moves. Paddle's would add float16 up to infinity."""
    x = B.detach(x)
    _, kind, bits = dtypes.traits(B.dtype(x))
    if kind == dtypes.COMPLEX:
        x = view_as_real(x)
    elif bits < 32:
        x = cast(x, dtypes.float32 if kind == dtypes.FLOATING else dtypes.int32)
    return B.reshape(B.compact(x), (count_of(x),))


def from_wire(flat: B.Tensor, like: B.Tensor) -> B.Tensor:
    if dtypes.kind_of(like) == dtypes.COMPLEX:
        return view_as_complex(B.reshape(flat, (*B.shape(like), 2)))
    return cast(B.reshape(flat, B.shape(like)), B.dtype(like))


def _is_trivial(x: B.Tensor, group: ProcessGroup) -> bool:
    return group.size() == 1 or not count_of(x)


def gathered(x: B.Tensor, group: ProcessGroup) -> List[B.Tensor]:
    """Each member's tensor, all of one shape."""
    if _is_trivial(x, group):
        return [B.clone(B.detach(x)) for _ in group.ranks]
    joined = engine().all_gather(to_wire(x), group.handle)
    count = count_of(joined) // group.size()
    starts = range(0, count_of(joined), count)
    return [from_wire(B.clone(B.take_range(joined, 0, at, at + count)), x) for at in starts]


def shared(x: B.Tensor, source: int, group: ProcessGroup) -> B.Tensor:
    """The tensor of the process whose global rank is `source`."""
    if source not in group.ranks:
        raise ValueError(f"Global rank {source} is not part of the group")
    if _is_trivial(x, group):
        return B.clone(B.detach(x))
    return from_wire(engine().broadcast(to_wire(x), source, group.handle), x)


def reduced(x: B.Tensor, op: ReduceOp, group: ProcessGroup) -> B.Tensor:
    if _is_trivial(x, group):
        return B.clone(B.detach(x))
    sums = op in (ReduceOp.SUM, ReduceOp.AVG)
    if not sums and dtypes.kind_of(x) == dtypes.COMPLEX:
        raise ValueError(f"{op} is not supported for complex tensors")
    flat = to_wire(x)
    total: Any = engine().all_sum(flat, group.handle) if sums else NotImplemented
    if total is NotImplemented:
        combine: Callable[[Any, Any], Any] = _COMBINE[op]
        total = functools.reduce(combine, gathered(flat, group))
    return from_wire(total / group.size() if op is ReduceOp.AVG else total, x)
