"""Devices, threads and the random stream."""

from typing import Any, Optional, Sequence, Tuple

import paddle

from .symbolic import shape_argument


def _accelerator_kind() -> str:
    custom = paddle.device.get_all_custom_device_type()
    return custom[0] if custom else "xpu" if paddle.is_compiled_with_xpu() else "gpu"


def accelerator_count() -> int:
    return len([d for d in paddle.device.get_available_device() or () if not d.startswith("cpu")])


def device_of(x: Any) -> Tuple[str, Optional[int]]:
    place = x.place if isinstance(x, paddle.Tensor) else None
    if place is None or place.is_cpu_place() or place.is_cuda_pinned_place():
        return "cpu", None
    return "cuda", x.get_device()


def to_device(x: Any, kind: str, index: Optional[int]) -> Any:
    if kind == "cpu":
        return x._to("cpu")
    return x._to(paddle.get_device() if index is None else f"{_accelerator_kind()}:{index}")


def select_accelerator(index: int) -> None:
    paddle.set_device(f"{_accelerator_kind()}:{index}")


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


def uniform(shape: Sequence[Any], dtype: Any) -> Any:
    return paddle.uniform(shape_argument(shape), dtype, 0.0, 1.0)


def normal(shape: Sequence[Any], dtype: Any) -> Any:
    return paddle.standard_normal(shape_argument(shape), dtype)
