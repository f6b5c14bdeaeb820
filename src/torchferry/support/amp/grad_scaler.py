"""Loss scaling."""

from typing import Any, Dict, Optional, Sequence, Set

import numpy as np

from .. import _backend as B
from .._core import dtypes, views
from .._core.arguments import count_of, is_tensor
from .._core.grad_mode import no_grad
from .._core.promotion import cast
from .autocast_mode import _kind, _lacks_device


def _read(x: Any) -> Any:
    return B.to_numpy(x).item() if is_tensor(x) else x


def _unscale(grads: Sequence[B.Tensor], inverse: float) -> bool:
    """Whether any gradient was not finite."""
    marks = []
    with no_grad():
        for grad in grads:
            # Times zero, only infinity and NaN leave something.
            flat = B.reshape(cast(grad * 0, dtypes.float32), (count_of(grad),))
            marks.append(B.reduce_sum(flat, [0], True))
            if inverse != 1:
                views.write(grad, grad * inverse, True)
    return bool(marks) and not np.isfinite(B.to_numpy(B.concat(marks, 0))).all()


def _next_scale(
    scale: float, streak: int, overflowed: bool, growth: float, backoff: float, interval: int
) -> Any:
    """The scale, which is a float32, and the number of good steps since it last changed."""
    if overflowed:
        return float(np.float32(scale * backoff)), 0
    if streak + 1 != interval:
        return scale, streak + 1
    fits = scale * growth <= float(np.finfo(np.float32).max)
    return float(np.float32(scale * growth)) if fits else scale, 0


def _amp_foreach_non_finite_check_and_unscale_(
    self: Sequence[B.Tensor], found_inf: B.Tensor, inv_scale: B.Tensor
) -> None:
    if _unscale(self, _read(inv_scale)):
        views.write(found_inf, B.full((), 1, B.dtype(found_inf), found_inf))


def _amp_update_scale_(
    self: B.Tensor,
    growth_tracker: B.Tensor,
    found_inf: B.Tensor,
    scale_growth_factor: float,
    scale_backoff_factor: float,
    growth_interval: int,
) -> B.Tensor:
    now = _read(self), _read(growth_tracker), bool(_read(found_inf))
    scale, streak = _next_scale(*now, scale_growth_factor, scale_backoff_factor, growth_interval)
    views.write(growth_tracker, B.full((), streak, B.dtype(growth_tracker), growth_tracker))
    return views.write(self, B.full((), scale, B.dtype(self), self))


class GradScaler:
    def __init__(
        self,
        device: str = "cuda",
        init_scale: float = 2.0**16,
        growth_factor: float = 2.0,
        backoff_factor: float = 0.5,
        growth_interval: int = 2000,
        enabled: bool = True,
    ) -> None:
        self._enabled = enabled and not _lacks_device(_kind(str(device)), "GradScaler")
        if self._enabled and not backoff_factor < 1 < growth_factor:
            raise AssertionError("The growth factor must be > 1.0, and the backoff factor < 1.0.")
        self._scale, self._growth_tracker = float(np.float32(init_scale)), 0
        self._growth_factor, self._backoff_factor = growth_factor, backoff_factor
        self._growth_interval = growth_interval
        # Both by the optimizer's id, since the last `update`.
        self._overflowed: Dict[int, bool] = {}
        self._stepped: Set[int] = set()

    def scale(self, outputs: Any) -> Any:
        if not self._enabled:
            return outputs
        if is_tensor(outputs):
            return outputs * B.full((), self._scale, dtypes.float32, outputs)
        scaled = map(self.scale, outputs)
        return type(outputs)(scaled) if isinstance(outputs, (list, tuple)) else scaled

    def unscale_(self, optimizer: Any) -> None:
        if not self._enabled:
            return
        if id(optimizer) in self._stepped:
            raise RuntimeError("unscale_() is being called after step().")
        if id(optimizer) in self._overflowed:
            raise RuntimeError(
                "unscale_() has already been called on this optimizer since the last update()."
            )
        stored = [B.get_grad(p) for group in optimizer.param_groups for p in group["params"]]
        grads = [grad for grad in stored if grad is not None]
        if any(B.dtype(grad) is dtypes.float16 for grad in grads):
            raise ValueError("Attempting to unscale FP16 gradients.")
        inverse = 1 / self._scale if self._scale else float("inf")
        self._overflowed[id(optimizer)] = _unscale(grads, inverse)

    def step(self, optimizer: Any, *args: Any, **kwargs: Any) -> Any:
        if not self._enabled:
            return optimizer.step(*args, **kwargs)
        if "closure" in kwargs:
            raise RuntimeError("Closure use is not currently supported if GradScaler is enabled.")
        if id(optimizer) in self._stepped:
            raise RuntimeError("step() has already been called since the last update().")
        if id(optimizer) not in self._overflowed:
            self.unscale_(optimizer)
        self._stepped.add(id(optimizer))
        return None if self._overflowed[id(optimizer)] else optimizer.step(*args, **kwargs)

    def update(self, new_scale: Optional[Any] = None) -> None:
        if not self._enabled:
            return
        if new_scale is not None:
            self._scale = float(np.float32(_read(new_scale)))
        elif not self._overflowed:
            raise AssertionError("No inf checks were recorded prior to update.")
        else:
            now = self._scale, self._growth_tracker, any(self._overflowed.values())
            self._scale, self._growth_tracker = _next_scale(
                *now, self._growth_factor, self._backoff_factor, self._growth_interval
            )
        self._overflowed, self._stepped = {}, set()

    def is_enabled(self) -> bool:
        return self._enabled

    def get_scale(self) -> float:
        return self._scale if self._enabled else 1.0

    def get_growth_factor(self) -> float:
        return self._growth_factor

    def set_growth_factor(self, new_factor: float) -> None:
        self._growth_factor = new_factor

    def get_backoff_factor(self) -> float:
        return self._backoff_factor

    def set_backoff_factor(self, new_factor: float) -> None:
        self._backoff_factor = new_factor

    def get_growth_interval(self) -> int:
        return self._growth_interval

    def set_growth_interval(self, new_interval: int) -> None:
        self._growth_interval = new_interval

    def state_dict(self) -> Dict[str, Any]:
        return {key: getattr(self, name) for key, name in _SAVED.items() if self._enabled}

    def load_state_dict(self, state_dict: Dict[str, Any]) -> None:
        if self._enabled and not state_dict:
            raise RuntimeError("The source state dict is empty: its GradScaler was disabled.")
        for key, name in _SAVED.items() if self._enabled else ():
            setattr(self, name, state_dict[key])


_SAVED = {
    "scale": "_scale",
    "growth_factor": "_growth_factor",
    "backoff_factor": "_backoff_factor",
    "growth_interval": "_growth_interval",
    "_growth_tracker": "_growth_tracker",
}
