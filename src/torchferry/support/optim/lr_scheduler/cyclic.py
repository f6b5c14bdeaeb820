"""Schedules that rise as well as fall."""

import math
from typing import Any, Dict, List, Optional

from .base import LRScheduler, check_optimizer, per_group, set_rate, state_of_callable


def _uses_beta1(optimizer: Any) -> bool:
    if "momentum" not in optimizer.defaults and "betas" not in optimizer.defaults:
        raise ValueError("optimizer must support momentum or beta1 with `cycle_momentum` enabled")
    return "betas" in optimizer.defaults


def _set_momentum(group: Dict[str, Any], momentum: float, is_beta1: bool) -> None:
    if is_beta1:
        group["betas"] = (momentum, *group["betas"][1:])
    else:
        group["momentum"] = momentum


def _start_momentum(optimizer: Any, lows: List[float], highs: List[float], is_beta1: bool) -> None:
    for group, low, high in zip(optimizer.param_groups, lows, highs):
        _set_momentum(group, high, is_beta1)
        group.update(max_momentum=high, base_momentum=low)


class CyclicLR(LRScheduler):
    def __init__(
        self,
        optimizer: Any,
        base_lr: Any,
        max_lr: Any,
        step_size_up: int = 2000,
        step_size_down: Optional[int] = None,
        mode: str = "triangular",
        gamma: float = 1.0,
        scale_fn: Any = None,
        scale_mode: str = "cycle",
        cycle_momentum: bool = True,
        base_momentum: Any = 0.8,
        max_momentum: Any = 0.9,
        last_epoch: int = -1,
    ) -> None:
        check_optimizer(optimizer)
        if scale_fn is None and mode not in ("triangular", "triangular2", "exp_range"):
            raise ValueError("mode is invalid and scale_fn is None")
        base_lrs = per_group("base_lr", optimizer, base_lr)
        for group, rate in zip(optimizer.param_groups, base_lrs) if last_epoch == -1 else ():
            set_rate(group, rate)
        self.max_lrs = per_group("max_lr", optimizer, max_lr)
        down = step_size_up if step_size_down is None else step_size_down
        self.total_size = float(step_size_up + down)
        self.step_ratio = step_size_up / self.total_size
        self.mode, self.gamma, self._scale_fn_custom = mode, gamma, scale_fn
        own_mode = "iterations" if mode == "exp_range" else "cycle"
        self.scale_mode = own_mode if scale_fn is None else scale_mode
        self.cycle_momentum = cycle_momentum
        if cycle_momentum:
            self.use_beta1 = _uses_beta1(optimizer)
            self.base_momentums = per_group("base_momentum", optimizer, base_momentum)
            self.max_momentums = per_group("max_momentum", optimizer, max_momentum)
            if last_epoch == -1:
                _start_momentum(optimizer, self.base_momentums, self.max_momentums, self.use_beta1)
        super().__init__(optimizer, last_epoch)
        self.base_lrs = base_lrs

    def scale_fn(self, x: Any) -> float:
        if self._scale_fn_custom is not None:
            return self._scale_fn_custom(x)
        if self.mode == "exp_range":
            return self.gamma**x
        return 0.5 ** (x - 1) if self.mode == "triangular2" else 1.0

    def get_lr(self) -> List[Any]:
        cycles = 1 + self.last_epoch / self.total_size
        cycle, peak = math.floor(cycles), self.step_ratio
        place = cycles - cycle
        height = place / peak if place <= peak else (1 - place) / (1 - peak)
        height *= self.scale_fn(cycle if self.scale_mode == "cycle" else self.last_epoch)
        if self.cycle_momentum:
            groups = self.optimizer.param_groups
            for group, low, high in zip(groups, self.base_momentums, self.max_momentums):
                _set_momentum(group, high - (high - low) * height, self.use_beta1)
        return [low + (high - low) * height for low, high in zip(self.base_lrs, self.max_lrs)]

    def state_dict(self) -> Dict[str, Any]:
        state = super().state_dict()
        state["_scale_fn_custom"] = state_of_callable(state.pop("_scale_fn_custom"))
        return state

    def load_state_dict(self, state_dict: Dict[str, Any]) -> None:
        super().load_state_dict({**state_dict, "_scale_fn_custom": self._scale_fn_custom})
        if state_dict["_scale_fn_custom"] is not None:
            vars(self._scale_fn_custom).update(state_dict["_scale_fn_custom"])


class CosineAnnealingWarmRestarts(LRScheduler):
    def __init__(
        self, optimizer: Any, T_0: int, T_mult: int = 1, eta_min: float = 0.0, last_epoch: int = -1
    ) -> None:
        if not (isinstance(T_0, int) and isinstance(T_mult, int) and T_0 > 0 and T_mult > 0):
            raise ValueError(f"Expected positive integers T_0 and T_mult, got {T_0} and {T_mult}")
        self.T_0, self.T_i, self.T_mult, self.eta_min = T_0, T_0, T_mult, eta_min
        self.T_cur: Any = last_epoch
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> List[Any]:
        height = (1 + math.cos(math.pi * self.T_cur / self.T_i)) / 2
        return [self.eta_min + (base - self.eta_min) * height for base in self.base_lrs]

    def _jump_to(self, epoch: Any) -> None:
        if epoch < 0:
            raise ValueError(f"Expected non-negative epoch, but got {epoch}")
        if epoch < self.T_0:
            self.T_i, self.T_cur = self.T_0, epoch
        elif self.T_mult == 1:
            self.T_cur = epoch % self.T_0
        else:
            restarts = int(math.log(epoch / self.T_0 * (self.T_mult - 1) + 1, self.T_mult))
            self.T_i = self.T_0 * self.T_mult**restarts
            self.T_cur = epoch - (self.T_i - self.T_0) / (self.T_mult - 1)

    def step(self, epoch: Any = None) -> None:
        if epoch is not None or self.last_epoch < 0:
            self._jump_to(epoch or 0)
            self.last_epoch = math.floor(epoch or 0)
        else:
            self.last_epoch, self.T_cur = self.last_epoch + 1, self.T_cur + 1
            if self.T_cur >= self.T_i:
                self.T_cur, self.T_i = self.T_cur % self.T_i, self.T_i * self.T_mult
        self._get_lr_called_within_step = False
        self._apply(self.get_lr())


def _phase(end_step: float, start_lr: str, end_lr: str) -> Dict[str, Any]:
    """Values are keys of a group. Momentum is at its lowest where the rate peaks."""
    start, end = ("base_momentum" if k == "max_lr" else "max_momentum" for k in (start_lr, end_lr))
    rates = {"end_step": end_step, "start_lr": start_lr, "end_lr": end_lr}
    return {**rates, "start_momentum": start, "end_momentum": end}


class OneCycleLR(LRScheduler):
    def __init__(
        self,
        optimizer: Any,
        max_lr: Any,
        total_steps: Optional[int] = None,
        epochs: Optional[int] = None,
        steps_per_epoch: Optional[int] = None,
        pct_start: float = 0.3,
        anneal_strategy: str = "cos",
        cycle_momentum: bool = True,
        base_momentum: Any = 0.85,
        max_momentum: Any = 0.95,
        div_factor: float = 25.0,
        final_div_factor: float = 1e4,
        three_phase: bool = False,
        last_epoch: int = -1,
    ) -> None:
        check_optimizer(optimizer)
        counts: Any = [epochs, steps_per_epoch] if total_steps is None else [total_steps, 1]
        if not all(isinstance(count, int) and count > 0 for count in counts):
            raise ValueError("Expected positive integer total_steps, or epochs and steps_per_epoch")
        if not isinstance(pct_start, float) or not 0 <= pct_start <= 1:
            raise ValueError(f"Expected float between 0 and 1 pct_start, but got {pct_start}")
        if anneal_strategy not in ("cos", "linear"):
            raise ValueError(f"anneal_strategy must be 'cos' or 'linear', got {anneal_strategy}")
        self.total_steps = counts[0] * counts[1]
        rise = pct_start * self.total_steps - 1
        self._schedule_phases = [
            _phase(rise, "initial_lr", "max_lr"),
            *[_phase(2 * rise, "max_lr", "initial_lr")] * bool(three_phase),
            _phase(self.total_steps - 1, "initial_lr" if three_phase else "max_lr", "min_lr"),
        ]
        self._anneal_func_type = anneal_strategy
        peaks = per_group("max_lr", optimizer, max_lr)
        for group, peak in zip(optimizer.param_groups, peaks) if last_epoch == -1 else ():
            start = peak / div_factor
            group.update(initial_lr=start, max_lr=peak, min_lr=start / final_div_factor)
        self.cycle_momentum = cycle_momentum
        if cycle_momentum:
            self.use_beta1 = _uses_beta1(optimizer)
            lows = per_group("base_momentum", optimizer, base_momentum)
            highs = per_group("max_momentum", optimizer, max_momentum)
            if last_epoch == -1:
                _start_momentum(optimizer, lows, highs, self.use_beta1)
        super().__init__(optimizer, last_epoch)

    def _between(self, start: float, end: float, progress: float) -> float:
        if self._anneal_func_type == "linear":
            return start + (end - start) * progress
        return end + (start - end) / 2 * (math.cos(math.pi * progress) + 1)

    def get_lr(self) -> List[Any]:
        step, began = self.last_epoch, 0.0
        if step > self.total_steps:
            raise ValueError(f"Tried to step {step} times, but total_steps is {self.total_steps}")
        for phase in self._schedule_phases:
            if step <= phase["end_step"] or phase is self._schedule_phases[-1]:
                break
            began = phase["end_step"]
        progress = (step - began) / (phase["end_step"] - began)

        def now(group: Dict[str, Any], what: str) -> float:
            start, end = group[phase[f"start_{what}"]], group[phase[f"end_{what}"]]
            return self._between(start, end, progress)

        for group in self.optimizer.param_groups if self.cycle_momentum else ():
            _set_momentum(group, now(group, "momentum"), self.use_beta1)
        return [now(group, "lr") for group in self.optimizer.param_groups]
