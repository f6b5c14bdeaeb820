"""What every schedule does: count steps, and put rates in the optimizer's groups."""

import types
from typing import Any, Dict, List, Optional, Sequence

from ... import _backend as B
from ..._core.arguments import is_tensor
from ..._tensor.writes import fill_
from .._rule import number
from ..optimizer import Optimizer


def per_group(name: str, optimizer: Any, value: Any) -> List[Any]:
    count = len(optimizer.param_groups)
    if not isinstance(value, (list, tuple)):
        return [value] * count
    if len(value) != count:
        raise ValueError(f"expected {count} values for {name}, got {len(value)}")
    return list(value)


def set_rate(group: Dict[str, Any], rate: Any) -> None:
    if is_tensor(group["lr"]):
        fill_(group["lr"], number(rate))
    else:
        group["lr"] = rate


def _snapshot(rate: Any) -> Any:
    return B.clone(rate) if is_tensor(rate) else rate


def rates_of(optimizer: Any, key: str = "lr") -> List[Any]:
    return [_snapshot(group[key]) for group in optimizer.param_groups]


def check_optimizer(optimizer: Any) -> None:
    if not isinstance(optimizer, Optimizer):
        raise TypeError(f"{type(optimizer).__name__} is not an Optimizer")


def state_of_callable(function: Any) -> Optional[Dict[str, Any]]:
    """A callable object's attributes are saved. A function is not."""
    plain = function is None or isinstance(function, types.FunctionType)
    return None if plain else dict(vars(function))


class LRScheduler:
    _get_lr_called_within_step = False
    _is_initial = False
    _last_lr: List[Any]

    def __init__(self, optimizer: Any, last_epoch: int = -1) -> None:
        check_optimizer(optimizer)
        self.optimizer = optimizer
        for index, group in enumerate(optimizer.param_groups):
            if last_epoch == -1:
                group.setdefault("initial_lr", _snapshot(group["lr"]))
            elif "initial_lr" not in group:
                raise KeyError(
                    f"param 'initial_lr' is not specified in param_groups[{index}] when resuming "
                    "scheduler with last_epoch >= 0. Load the optimizer's state first."
                )
        self.base_lrs = rates_of(optimizer, "initial_lr")
        self.last_epoch: Any = last_epoch
        self._initial_step()

    def _initial_step(self) -> None:
        self._step_count, self._is_initial = 0, True
        self.step()
        self._is_initial = False

    def state_dict(self) -> Dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "optimizer"}

    def load_state_dict(self, state_dict: Dict[str, Any]) -> None:
        vars(self).update(state_dict)

    def get_last_lr(self) -> List[Any]:
        return self._last_lr

    def get_lr(self) -> List[Any]:
        raise NotImplementedError

    def step(self, epoch: Any = None) -> None:
        self._step_count += 1
        self._update_lr(epoch)

    def _update_lr(self, epoch: Any = None) -> None:
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        jumps = epoch is not None and hasattr(self, "_get_closed_form_lr")
        self._get_lr_called_within_step = True
        try:
            self._apply(self._get_closed_form_lr() if jumps else self.get_lr())  # type: ignore[attr-defined]
        finally:
            self._get_lr_called_within_step = False

    def _apply(self, rates: Sequence[Any]) -> None:
        for group, rate in zip(self.optimizer.param_groups, rates):
            set_rate(group, rate)
        self._last_lr = rates_of(self.optimizer)

    def _scaled(self, factor: Any = 1) -> List[Any]:
        """From the present rates, so that schedules compose, and heed a rate set by hand."""
        return [group["lr"] * factor for group in self.optimizer.param_groups]

    def _from_base(self, factor: Any) -> List[Any]:
        return [rate * factor for rate in self.base_lrs]


class _LRScheduler(LRScheduler):
    pass
