"""Averages of a model's weights over training."""

import copy
import math
from typing import Any, Callable, Iterable, List

from .. import _backend as B
from .._core import devices, dtypes, views
from .._core.grad_mode import no_grad
from .._ops.arithmetic import div
from .._tensor.conversions import to
from ..nn.modules.module import Module
from ._rule import number
from .lr_scheduler.base import LRScheduler, per_group

_Average = Callable[..., Any]


def _check_decay(decay: float) -> None:
    if not 0 <= decay <= 1:
        raise ValueError(f"Invalid decay value {decay}. It must be in [0, 1].")


def get_ema_avg_fn(decay: float = 0.999) -> _Average:
    _check_decay(decay)
    return no_grad(lambda average, current, count: decay * average + (1 - decay) * current)


def _running_mean(average: B.Tensor, current: B.Tensor, count: Any) -> B.Tensor:
    return average + div(current - average, number(count) + 1)


def get_swa_avg_fn() -> _Average:
    return no_grad(_running_mean)


def _for_lists(average_of: _Average) -> _Average:
    @no_grad()
    def update(averages: List[B.Tensor], currents: List[B.Tensor], count: Any) -> None:
        for average, current in zip(averages, currents):
            views.write(average, average_of(average, current, count))

    return update


def get_ema_multi_avg_fn(decay: float = 0.999) -> _Average:
    return _for_lists(get_ema_avg_fn(decay))


def get_swa_multi_avg_fn() -> _Average:
    return _for_lists(_running_mean)


class AveragedModel(Module):
    def __init__(
        self,
        model: Any,
        device: Any = None,
        avg_fn: Any = None,
        multi_avg_fn: Any = None,
        use_buffers: bool = False,
    ) -> None:
        super().__init__()
        if avg_fn is not None and multi_avg_fn is not None:
            raise AssertionError("Only one of avg_fn and multi_avg_fn should be provided")
        self.module = copy.deepcopy(model).to(device)
        self.register_buffer("n_averaged", devices.place(B.full((), 0, dtypes.int64), device))
        self.avg_fn, self.multi_avg_fn, self.use_buffers = avg_fn, multi_avg_fn, use_buffers

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self.module(*args, **kwargs)

    def _averaged_tensors(self, model: Any) -> List[B.Tensor]:
        return [*model.parameters(), *(model.buffers() if self.use_buffers else ())]

    @no_grad()
    def update_parameters(self, model: Any) -> None:
        averages = [views.detach(x) for x in self._averaged_tensors(self.module)]
        currents = [
            devices.place(views.detach(x), devices.device_of(average))
            for x, average in zip(self._averaged_tensors(model), averages)
        ]
        copied = [] if self.use_buffers else list(zip(self.module.buffers(), model.buffers()))
        if number(self.n_averaged):
            update = self.multi_avg_fn or _for_lists(self.avg_fn or _running_mean)
            update(averages, currents, self.n_averaged)
        else:
            copied.extend(zip(averages, currents))
        for average, current in copied:
            views.write(average, to(current, average))
        views.write(self.n_averaged, self.n_averaged + 1)


@no_grad()
def update_bn(loader: Iterable[Any], model: Any, device: Any = None) -> None:
    from ..nn.modules.batchnorm import _BatchNorm

    norms = [(layer, layer.momentum) for layer in model.modules() if isinstance(layer, _BatchNorm)]
    if not norms:
        return
    for layer, _ in norms:
        layer.reset_running_stats()
        layer.momentum = None
    was_training = model.training
    model.train()
    for batch in loader:
        model(devices.place(batch[0] if isinstance(batch, (list, tuple)) else batch, device))
    for layer, momentum in norms:
        layer.momentum = momentum
    model.train(was_training)


class SWALR(LRScheduler):
    def __init__(
        self,
        optimizer: Any,
        swa_lr: Any,
        anneal_epochs: int = 10,
        anneal_strategy: str = "cos",
        last_epoch: int = -1,
    ) -> None:
        if anneal_strategy not in ("cos", "linear"):
            raise ValueError(f"anneal_strategy must be 'cos' or 'linear', got {anneal_strategy}")
        if not isinstance(anneal_epochs, int) or anneal_epochs < 0:
            raise ValueError(f"anneal_epochs must be an integer from 0 up, got {anneal_epochs}")
        for group, rate in zip(optimizer.param_groups, per_group("swa_lr", optimizer, swa_lr)):
            group["swa_lr"] = rate
        self._anneal_strategy, self.anneal_epochs = anneal_strategy, anneal_epochs
        super().__init__(optimizer, last_epoch)

    def _share(self, step: int) -> float:
        """How far the rate has moved to `swa_lr`."""
        progress = max(0, min(1, step / max(1, self.anneal_epochs)))
        return (
            (1 - math.cos(math.pi * progress)) / 2 if self._anneal_strategy == "cos" else progress
        )

    def get_lr(self) -> List[Any]:
        step = max(self._step_count - 1, 0 if self.anneal_epochs else 1)
        before, now = self._share(step - 1), self._share(step)
        left = 0 if before == 1 else (1 - now) / (1 - before)
        return [g["swa_lr"] + (g["lr"] - g["swa_lr"]) * left for g in self.optimizer.param_groups]
