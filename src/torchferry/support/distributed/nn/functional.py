"""Collectives that gradients pass through."""

from typing import Any, Callable, List, Tuple

from ... import _backend as B
from ..._base.errors import refuse
from ..._ops.joining import stack
from ..._ops.slicing import unbind
from .._exchange import ReduceOp, gathered, reduced, shared
from ..groups import _joined, get_rank


def _with_gradient(x: B.Tensor, forward: Callable[..., Any], backward: Callable[..., Any]) -> Any:
    return B.custom_gradient(lambda x: [forward(x)], lambda grad: [backward(grad)], [x])[0]


def all_reduce(tensor: B.Tensor, op: Any = ReduceOp.SUM, group: Any = None) -> B.Tensor:
    members = _joined(group)

    def backward(grad: B.Tensor) -> B.Tensor:
        if op not in (ReduceOp.SUM, ReduceOp.AVG):
            refuse("distributed.nn.all_reduce", f"{op} has no gradient here. Detach the input.")
        return reduced(grad, op, members)

    return _with_gradient(tensor, lambda x: reduced(x, op, members), backward)


def all_gather(tensor: B.Tensor, group: Any = None) -> Tuple[B.Tensor, ...]:
    members = _joined(group)
    joined = _with_gradient(
        tensor,
        lambda x: stack(gathered(x, members)),
        lambda grad: B.clone(reduced(grad, ReduceOp.SUM, members)[members.rank()]),
    )
    parts: List[B.Tensor] = [B.clone(part) for part in unbind(joined)]
    return tuple(parts)


def broadcast(tensor: B.Tensor, src: int, group: Any = None) -> B.Tensor:
    members = _joined(group)
    return _with_gradient(
        tensor,
        lambda x: shared(x, src, members),
        lambda grad: reduced(grad, ReduceOp.SUM, members) * int(get_rank() == src),
    )
