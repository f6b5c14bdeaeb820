"""Devices, threads and the random stream."""

import warnings
from typing import Any, Optional, Sequence, Tuple

import mindspore as ms
import numpy as np

from . import launching
from .fallbacks.devices import current_device
from .tensors import cast, from_numpy

# MindSpore's kernels for the CPU and GPU keep their state where it cannot be saved or restored,
# so draws are made on the host. Ascend's take a seed, which comes from this stream.
_stream = np.random.default_rng()


def accelerator_count() -> int:
    target = current_device()
    return 0 if target == "CPU" else getattr(ms.device_context, target.lower()).device_count()


def device_of(x: Any) -> Tuple[str, Optional[int]]:
    """A process has one device, to which MindSpore moves each tensor that it computes with."""
    device = ms.get_current_device()
    return ("cpu", None) if device.device_target == "CPU" else ("cuda", device.device_id)


def to_device(x: Any, kind: str, index: Optional[int]) -> Any:
    return x


def current_accelerator() -> int:
    return int(ms.get_current_device().device_id)


def select_accelerator(index: int) -> None:
    if index != ms.get_current_device().device_id:
        ms.set_device(current_device(), index)


def synchronize() -> None:
    if current_device() != "CPU":  # There it only logs an error.
        ms.runtime.synchronize()


def set_thread_count(count: int) -> None:
    try:
        ms.device_context.cpu.op_tuning.threads_num(count)
    except RuntimeError as error:
        warnings.warn(f"MindSpore kept its thread count: {error}", stacklevel=1)


def seed(value: int) -> None:
    set_random_state(np.random.default_rng(value % 2**64).bit_generator.state)


def random_state() -> Any:
    return _stream.bit_generator.state


def set_random_state(state: Any) -> None:
    _stream.bit_generator.state = state


def _draw(in_graph: str, on_ascend: Any, on_host: Any, shape: Sequence[Any], dtype: Any) -> Any:
    if launching.tracer is not None:
        drawn = launching.tracer.record(getattr(ms.ops, in_graph)(), (tuple(shape),), True)
        return drawn if dtype is ms.float32 else cast(drawn, dtype)
    if current_device() == "Ascend" and dtype is ms.float32:
        generator = ms.Generator().manual_seed(int(_stream.integers(2**31)))
        return on_ascend(tuple(shape), generator=generator, dtype=dtype)
    return from_numpy(on_host(tuple(shape), "float32" if dtype is ms.float32 else "float64"), True)


def uniform(shape: Sequence[Any], dtype: Any, device: Any = None) -> Any:
    return _draw("UniformReal", ms.mint.rand, _stream.random, shape, dtype)


def normal(shape: Sequence[Any], dtype: Any, device: Any = None) -> Any:
    return _draw("StandardNormal", ms.mint.randn, _stream.standard_normal, shape, dtype)
