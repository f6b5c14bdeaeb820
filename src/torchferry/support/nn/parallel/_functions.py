"""The steps of `DataParallel`, which hand-written synchronised batch norms call."""

from typing import Any, Sequence, Tuple

from ... import _backend as B
from ...cuda import comm


class Broadcast:
    @staticmethod
    def apply(target_gpus: Sequence[Any], *inputs: B.Tensor) -> Tuple[B.Tensor, ...]:
        return tuple(x for copies in comm.broadcast_coalesced(inputs, target_gpus) for x in copies)


class ReduceAddCoalesced:
    @staticmethod
    def apply(destination: Any, num_inputs: int, *grads: B.Tensor) -> Any:
        groups = [grads[start : start + num_inputs] for start in range(0, len(grads), num_inputs)]
        return comm.reduce_add_coalesced(groups, destination)


class Scatter:
    @staticmethod
    def apply(target_gpus: Sequence[Any], chunk_sizes: Any, dim: int, input: B.Tensor) -> Any:
        return comm.scatter(input, target_gpus, chunk_sizes, dim)


class Gather:
    @staticmethod
    def apply(target_device: Any, dim: int, *inputs: B.Tensor) -> B.Tensor:
        rows = [x if B.ndim(x) or dim else B.reshape(x, (1,)) for x in inputs]
        return comm.gather(rows, dim, target_device)
