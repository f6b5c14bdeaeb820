"""`DistributedDataParallel`: every process ends each backward pass with the mean gradient."""

import contextlib
import functools
import weakref
from typing import Any, Callable, Dict, Iterator, List, Optional

from ... import _backend as B
from ..._core import dtypes, views
from ..._core.arguments import count_of
from ..._core.collecting import postponed
from ..._core.grad_mode import no_grad
from ..._core.launchers import engine
from ..._ops.creation import tensor, zeros_like
from ...distributed._exchange import ReduceOp, gathered, reduced, shared
from ...distributed.groups import _joined
from ..modules.module import Module
from .data_parallel import _moved

_BUCKET_MEGABYTES = 25


def _buckets(tensors: List[B.Tensor], limit: float) -> Iterator[List[B.Tensor]]:
    """Runs of one dtype, each of about `limit` bytes."""
    by_dtype: Dict[Any, List[B.Tensor]] = {}
    for x in tensors:
        by_dtype.setdefault(dtypes.traits(B.dtype(x)), []).append(x)
    for traits, members in by_dtype.items():
        start, size = 0, 0
        for end, x in enumerate(members, 1):
            size += count_of(x) * traits.bits // 8
            if size >= limit or end == len(members):
                yield members[start:end]
                start, size = end, 0


def _gradient_arrived(owner: Any, grad: B.Tensor) -> None:
    wrapper = owner()
    if wrapper is None or not wrapper._averages or postponed(wrapper._average_gradients):
        return
    if not wrapper._is_due:
        wrapper._is_due = True
        engine().after_backward(wrapper._average_if_due)


class DistributedDataParallel(Module):
    """Unused parameters are always found, so the options that tune that search, or the layout of
    buckets, change nothing. `dim` and `check_reduction` have no effect in PyTorch either.
    """

    def __init__(
        self,
        module: Any,
        device_ids: Any = None,
        output_device: Any = None,
        dim: int = 0,
        broadcast_buffers: Optional[bool] = None,
        init_sync: bool = True,
        process_group: Any = None,
        bucket_cap_mb: Optional[float] = None,
        find_unused_parameters: bool = False,
        check_reduction: bool = False,
        gradient_as_bucket_view: bool = False,
        static_graph: bool = False,
        *,
        forward_sync_buffers: Optional[bool] = None,
    ) -> None:
        super().__init__()
        if device_ids is not None and len(device_ids) > 1:
            raise ValueError("device_ids can only be None or contain a single element.")
        self.module, self.process_group = module, _joined(process_group)
        self.device_ids, self.output_device, self.dim = device_ids, output_device, dim
        self.find_unused_parameters, self.static_graph = find_unused_parameters, static_graph
        with_buffers = broadcast_buffers is None or broadcast_buffers
        self.broadcast_buffers = (
            with_buffers if forward_sync_buffers is None else forward_sync_buffers
        )
        self.bucket_bytes_cap = (bucket_cap_mb or _BUCKET_MEGABYTES) * 2**20
        self.require_backward_grad_sync = self.require_forward_param_sync = True
        self._averages = self._is_due = False
        self._trained = [p for p in self._own(module.named_parameters()) if B.requires_grad(p)]
        if not self._trained:
            raise RuntimeError("DistributedDataParallel needs a parameter that requires a gradient")
        if self.process_group.size() == 1:
            return
        if init_sync:
            self._check_same_model()
            self._copy_from_first(self._own(module.named_parameters()))
            self._copy_from_first(self._own(module.named_buffers()) if with_buffers else [])
        for parameter in self._trained:
            B.register_hook(parameter, functools.partial(_gradient_arrived, weakref.ref(self)))

    def _own(self, named: Any) -> List[B.Tensor]:
        ignored = getattr(self.module, "_ddp_params_and_buffers_to_ignore", ())
        return [x for name, x in named if name not in ignored]

    def _check_same_model(self) -> None:
        summary = tensor([len(self._trained), sum(map(count_of, self._trained))])
        found = {tuple(B.to_numpy(each)) for each in gathered(summary, self.process_group)}
        if len(found) > 1:
            raise RuntimeError(
                "DDP expects same model across all ranks, but their parameters differ"
            )

    @no_grad()
    def _exchange(self, tensors: List[B.Tensor], exchange: Callable[[B.Tensor], B.Tensor]) -> None:
        for bucket in _buckets(tensors, self.bucket_bytes_cap):
            joined = exchange(B.concat([B.reshape(x, (count_of(x),)) for x in bucket], 0))
            start = 0
            for x in bucket:
                part = B.take_range(joined, 0, start, start + count_of(x))
                views.write(x, B.reshape(part, B.shape(x)))
                start += count_of(x)

    def _copy_from_first(self, tensors: List[B.Tensor]) -> None:
        group = self.process_group
        self._exchange(tensors, lambda joined: shared(joined, group.ranks[0], group))

    def _average_if_due(self) -> None:
        """Harmless to repeat, as happens when one backward pass runs inside another."""
        if self._is_due:
            self._average_gradients()

    def _average_gradients(self) -> None:
        self._is_due, group = False, self.process_group
        present = tensor([B.get_grad(p) is not None for p in self._trained], dtype=dtypes.float32)
        counts = B.to_numpy(reduced(present, ReduceOp.SUM, group))
        used = [parameter for parameter, count in zip(self._trained, counts) if count]
        for parameter in used:
            if B.get_grad(parameter) is None:
                B.set_grad(parameter, zeros_like(parameter))
        grads = [B.get_grad(parameter) for parameter in used]
        self._exchange(grads, lambda joined: reduced(joined, ReduceOp.AVG, group))

    @contextlib.contextmanager
    def no_sync(self) -> Iterator[None]:
        before, self.require_backward_grad_sync = self.require_backward_grad_sync, False
        try:
            yield
        finally:
            self.require_backward_grad_sync = before

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        if (
            self.broadcast_buffers
            and self.require_forward_param_sync
            and self.process_group.size() > 1
        ):
            self._copy_from_first(self._own(self.module.named_buffers()))
        self.require_forward_param_sync = B.grad_enabled() and self.require_backward_grad_sync
        if B.grad_enabled():
            self._averages, self._is_due = self.require_backward_grad_sync, False
        if self.device_ids:
            inputs, kwargs = _moved((inputs, kwargs), self.device_ids[0])
        return self.module(*inputs, **kwargs)
