"""`mindspore.nn` layers that some device lacks. Each is a subclass, with the same parameters."""

import math
from typing import Any, Callable, List, Optional, Tuple

import mindspore as ms
import numpy as np
from mindspore import ops

from ._shared import along, constant, positions, scattered
from .devices import HOLES, is_missing

__all__ = [
    "GRU",
    "InstanceNorm1d",
    "InstanceNorm2d",
    "InstanceNorm3d",
    "MaxUnpool2d",
    "ReflectionPad1d",
    "ReplicationPad2d",
]


def _filled(native: Any, fallback: Callable[..., Any], *devices: str) -> Any:
    name = f"mindspore.nn.{native.__name__}"
    HOLES[name] = devices

    def construct(self: Any, *args: Any, **kwargs: Any) -> Any:
        return (fallback if is_missing(name) else native.construct)(self, *args, **kwargs)

    return type(native.__name__, (native,), {"construct": construct, "__module__": __name__})


def _gru_pass(
    layer: Any, n: int, steps: List[Any], state: Any, alive: List[Any]
) -> Tuple[Any, Any]:
    """One direction of one layer. `alive` says, for each step, which sequences reach it."""

    def gates(x: Any, weights: Any, biases: Any) -> List[Any]:
        total = ops.matmul(x, ops.transpose(ops.cast(weights[n], x.dtype), (1, 0)))
        total = total + ops.cast(biases[n], x.dtype) if layer.has_bias else total
        return [ops.narrow(total, 1, k * layer.hidden_size, layer.hidden_size) for k in range(3)]

    outputs = []
    for x, active in zip(steps, alive):
        fed, held = (
            gates(x, layer.w_ih_list, layer.b_ih_list),
            gates(state, layer.w_hh_list, layer.b_hh_list),
        )
        reset, update = ops.sigmoid(fed[0] + held[0]), ops.sigmoid(fed[1] + held[1])
        candidate = ops.tanh(fed[2] + reset * held[2])
        following = candidate + update * (state - candidate)
        state = following if active is None else ops.where(active, following, state)
        outputs.append(state if active is None else ops.where(active, state, constant(0, state)))
    return outputs, state


def _gru(layer: Any, x: Any, hx: Any = None, seq_length: Any = None) -> Tuple[Any, Any]:
    time_axis, directions = int(layer.batch_first), 1 + int(layer.bidirectional)
    shape = (layer.num_layers * directions, x.shape[1 - time_axis], layer.hidden_size)
    if hx is not None and hx.shape != shape:
        raise ValueError(f"hx must have shape {shape}, but has {hx.shape}")
    starts = ops.unstack(ops.zeros(shape, x.dtype) if hx is None else hx)
    times = range(x.shape[time_axis])
    alive = [None if seq_length is None else along(seq_length > t, 0, 2) for t in times]
    finals = []
    for depth in range(layer.num_layers):
        if depth and layer.dropout:
            x = ops.dropout(x, layer.dropout, layer.training)
        steps, halves = list(ops.unstack(x, time_axis)), []
        for n, order in zip(range(depth * directions, (depth + 1) * directions), (1, -1)):
            outputs, state = _gru_pass(layer, n, steps[::order], starts[n], alive[::order])
            halves.append(ops.stack(outputs[::order], time_axis))
            finals.append(state)
        x = ops.concat(halves, 2)
    return x, ops.stack(finals)


def _instance_norm(rank: int) -> Callable[..., Any]:
    def normalise(layer: Any, x: Any) -> Any:
        """As MindSpore's kernel does, this keeps running statistics and never uses them."""
        if x.ndim != rank + 2 or x.shape[1] != layer.num_features:
            raise ValueError(
                f"expected {rank + 2} axes and {layer.num_features} channels, but got {x.shape}"
            )
        wide, axes = ops.cast(x, layer.gamma.dtype), tuple(range(2, x.ndim))
        mean = ops.mean(wide, axes, True)
        variance = ops.mean(ops.square(wide - mean), axes, True)
        count = math.prod(x.shape[2:])
        unbiased = variance * (count / max(count - 1, 1))
        for running, seen in ((layer.moving_mean, mean), (layer.moving_variance, unbiased)):
            change = ops.mean(ops.stop_gradient(seen), (0, *axes)) - running
            ops.assign(running, running + change * layer.momentum)
        scale = along(layer.gamma, 1, x.ndim) / ops.sqrt(variance + layer.eps)
        return ops.cast((wide - mean) * scale + along(layer.beta, 1, x.ndim), x.dtype)

    return normalise


def _max_unpool(layer: Any, x: Any, indices: Any, output_size: Optional[Any] = None) -> Any:
    if x.ndim not in (3, 4) or indices.shape != x.shape:
        raise ValueError(f"x {x.shape} and indices {indices.shape} must be equal, with 3 or 4 axes")
    window, stride, padding = (
        np.broadcast_to(value, 2) for value in (layer.kernel_size, layer.stride, layer.padding)
    )
    usual = (np.array(x.shape[-2:]) - 1) * stride - 2 * padding + window
    sizes = [int(size) for size in (usual if output_size is None else output_size[-2:])]
    if (np.abs(sizes - usual) >= stride).any():
        raise ValueError(f"output_size must be within a stride of {tuple(usual)}")
    planes, area = math.prod(x.shape[:-2]), math.prod(sizes)
    if not 0 <= int(ops.amin(indices)) <= int(ops.amax(indices)) < area:
        raise IndexError(f"an index is outside an output of {sizes}")
    index = ops.reshape(ops.cast(indices, ms.int64), (planes, -1))
    index = ops.reshape(index + along(positions(np.arange(planes) * area), 0, 2), (-1,))
    values = ops.reshape(x, (-1, 1))
    fixed, empty = ops.stop_gradient(values), ops.zeros((planes * area, 1), x.dtype)
    result = scattered(empty, index, fixed, lambda earlier, later: later)
    # Of repeated indices the last is kept, and each of them gets the gradient.
    nothing = ops.where(ops.isfinite(fixed), values - fixed, constant(0, x))
    result = result + ops.unsorted_segment_sum(nothing, index, planes * area)
    return ops.reshape(result, (*x.shape[:-2], *sizes))


def _reflect(layer: Any, x: Any) -> Any:
    # The layer has already put its pairs in the order of the axes.
    for axis, (before, after) in enumerate(layer.padding, x.ndim - len(layer.padding)):
        last = x.shape[axis] - 1
        if max(before, after) > last:
            raise ValueError(f"padding {(before, after)} must be smaller than the axis, {last + 1}")
        places = np.abs(np.arange(-before, last + 1 + after))
        x = ops.gather(x, positions(last - np.abs(last - places)), axis)
    return x


def _replicate(layer: Any, x: Any) -> Any:
    if x.ndim not in (3, 4):
        raise ValueError(f"expected 3 or 4 axes, but got shape {x.shape}")
    for axis, before, after in zip(
        (x.ndim - 1, x.ndim - 2), layer.padding[::2], layer.padding[1::2]
    ):
        size = x.shape[axis]
        x = ops.gather(x, positions(np.arange(-before, size + after).clip(0, size - 1)), axis)
    return x


GRU = _filled(ms.nn.GRU, _gru, "Ascend", "GPU")
InstanceNorm1d = _filled(ms.nn.InstanceNorm1d, _instance_norm(1), "Ascend", "CPU")
InstanceNorm2d = _filled(ms.nn.InstanceNorm2d, _instance_norm(2), "Ascend", "CPU")
InstanceNorm3d = _filled(ms.nn.InstanceNorm3d, _instance_norm(3), "Ascend", "CPU")
MaxUnpool2d = _filled(ms.nn.MaxUnpool2d, _max_unpool, "Ascend")
ReflectionPad1d = _filled(ms.nn.ReflectionPad1d, _reflect, "GPU")
ReplicationPad2d = _filled(ms.nn.ReplicationPad2d, _replicate, "Ascend", "CPU")
