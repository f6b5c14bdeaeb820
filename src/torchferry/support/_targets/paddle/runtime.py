"""Devices, threads and the random stream."""

import functools
from typing import Any, Optional, Sequence, Tuple

import paddle
from paddle import _C_ops as C

from .autograd import register_hook
from .symbolic import shape_argument
from .tensors import _HAS_ONLY_HOST, accelerator_kind, compact, detach, place_of


@functools.lru_cache(maxsize=None)
def accelerator_count() -> int:
    return len([d for d in paddle.device.get_available_device() or () if not d.startswith("cpu")])


def _card(place: Any) -> int:
    if place.is_custom_place():
        return int(place.custom_device_id())
    return int(place.xpu_device_id() if place.is_xpu_place() else place.gpu_device_id())


def device_of(x: Any) -> Tuple[str, Optional[int]]:
    place = None if _HAS_ONLY_HOST or not isinstance(x, paddle.Tensor) else x.place
    if place is None or place.is_cpu_place() or place.is_cuda_pinned_place():
        return "cpu", None
    return "cuda", _card(place)


def to_device(x: Any, kind: str, index: Optional[int]) -> Any:
    """Paddle's own move records no gradient, so the moved values are put into a step that does."""
    moved = compact(detach(x))._copy_to(place_of((kind, index)), True)
    if x.stop_gradient or not paddle.is_grad_enabled():
        return moved
    origin, step = x.place, C.assign(x)

    def move_back(grad: Any) -> None:
        # In place, since a hook may not return a tensor on another device.
        back = compact(detach(grad))._copy_to(origin, True)
        grad.get_tensor()._share_data_with(back.get_tensor())

    step._set_impl(moved)
    register_hook(step, move_back)
    return C.assign(step)  # So that the gradient above is no other tensor's.


def current_accelerator() -> int:
    return int(paddle.get_device().partition(":")[2] or 0)


def select_accelerator(index: int) -> None:
    paddle.set_device(f"{accelerator_kind()}:{index}")


def synchronize() -> None:
    if accelerator_count():
        paddle.device.synchronize()


def set_thread_count(count: int) -> None:
    paddle.base.core.set_num_threads(count)


def seed(value: int) -> None:
    paddle.seed(value % 2**64)


def random_state() -> Any:
    return [state.__getstate__() for state in paddle.get_rng_state()]


def set_random_state(state: Any) -> None:
    kind = paddle.base.core.GeneratorState
    states = [kind.__new__(kind) for _ in state]
    for blank, saved in zip(states, state):
        blank.__setstate__(saved)
    paddle.set_rng_state(states)


def uniform(shape: Sequence[Any], dtype: Any, device: Any = None) -> Any:
    if paddle.in_dynamic_mode():
        return C.uniform(list(shape), dtype, 0.0, 1.0, 0, place_of(device))
    return paddle.uniform(shape_argument(shape), dtype, 0.0, 1.0)


def normal(shape: Sequence[Any], dtype: Any, device: Any = None) -> Any:
    if paddle.in_dynamic_mode():
        return C.gaussian(list(shape), 0.0, 1.0, 0, dtype, place_of(device))
    return paddle.standard_normal(shape_argument(shape), dtype)
