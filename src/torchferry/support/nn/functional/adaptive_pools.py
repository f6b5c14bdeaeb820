"""Pooling to a given output size."""

from typing import Any, Callable, List, Optional, Sequence, Tuple

import numpy as np

from ... import _backend as B
from ..._core import draws, dtypes
from ..._core.arguments import product
from ..._core.kernels import kernel
from ..._core.operations import operation
from ..._core.promotion import cast, computed_in_float32
from ..._ops import gathering, reductions
from ..._ops.comparison import where
from ..._ops.pointwise import trunc
from ._shared import per_axis, require_floating, with_batch, without_batch
from ._windows import flatten_space
from .pools import _divided_sums, _values_at, _window_areas, _winners, _winning_indices


def _output_sizes(x: B.Tensor, asked: Any) -> Tuple[int, ...]:
    """None keeps an axis as it is."""
    sizes = B.shape(x)[2:]
    if isinstance(asked, (tuple, list)):
        if len(asked) != len(sizes):
            raise RuntimeError(f"output_size must have {len(sizes)} entries, but got {list(asked)}")
        asked = [own if size is None else size for size, own in zip(asked, sizes)]
    counts = per_axis(asked, len(sizes), "output_size")
    if any(count < 0 for count in counts) or 0 in sizes:
        raise RuntimeError(f"cannot pool an input of size {list(B.shape(x))} to {list(counts)}")
    return counts


def _adaptive_tables(sizes: Sequence[int], counts: Sequence[int]) -> List[np.ndarray]:
    tables = []
    for size, count in zip(map(int, sizes), map(int, counts)):
        edges = np.arange(count + 1) * size
        starts, stops = edges[:-1] // max(count, 1), -(-edges[1:] // max(count, 1))
        places = np.add.outer(np.arange((stops - starts).max(initial=1)), starts)
        tables.append(np.where(places < stops, places, -1))
    return tables


@kernel
@computed_in_float32
def _adaptive_average_pool(x: B.Tensor, counts: Sequence[int]) -> B.Tensor:
    require_floating(x, "adaptive_avg_pool")
    if all(count == 1 for count in counts):
        return reductions.mean(x, list(range(2, B.ndim(x))), True)
    tables = _adaptive_tables(B.shape(x)[2:], counts)
    return _divided_sums(x, tables, _window_areas(tables))


def _adaptive_average_over(rank: int) -> Callable[..., B.Tensor]:
    def adaptive_avg_pool(input: B.Tensor, output_size: Any) -> B.Tensor:
        shape = B.shape(input)
        if len(shape) - rank not in (1, 2) and set(per_axis(output_size, rank, "output_size")) == {
            1
        }:
            # PyTorch takes a plain mean here, before it looks at the number of axes.
            return reductions.mean(input, list(range(-rank, 0)), True)
        x, added = with_batch(input, rank, f"adaptive_avg_pool{rank}d")
        return without_batch(_adaptive_average_pool(x, _output_sizes(x, output_size)), added)

    return adaptive_avg_pool


adaptive_avg_pool1d = operation(_adaptive_average_over(1))
adaptive_avg_pool2d = operation(_adaptive_average_over(2))
adaptive_avg_pool3d = operation(_adaptive_average_over(3), autocast="float32 on cpu")


@kernel
def _adaptive_max_indices(x: B.Tensor, counts: Sequence[int]) -> B.Tensor:
    return _winning_indices(x, _adaptive_tables(B.shape(x)[2:], counts))


def _pooled(x: B.Tensor, indices: B.Tensor, added: bool, with_indices: bool) -> Any:
    values = without_batch(_values_at(x, indices), added)
    return (values, without_batch(indices, added)) if with_indices else values


def _adaptive_max_over(rank: int, always_indices: bool = False) -> Callable[..., Any]:
    def adaptive_max_pool(input: B.Tensor, output_size: Any, return_indices: bool = False) -> Any:
        x, added = with_batch(input, rank, f"adaptive_max_pool{rank}d")
        indices = _adaptive_max_indices(x, _output_sizes(x, output_size))
        return _pooled(x, indices, added, return_indices or always_indices)

    return adaptive_max_pool


adaptive_max_pool1d = operation(_adaptive_max_over(1))
adaptive_max_pool2d = operation(_adaptive_max_over(2))
adaptive_max_pool3d = operation(_adaptive_max_over(3), autocast="float32 on cpu")
adaptive_max_pool1d_with_indices = operation(_adaptive_max_over(1, True))
adaptive_max_pool2d_with_indices = operation(_adaptive_max_over(2, True))
adaptive_max_pool3d_with_indices = operation(_adaptive_max_over(3, True))


def _random_starts(sample: B.Tensor, size: int, width: int, count: int) -> B.Tensor:
    """Where each window starts along one axis. `sample` is (batch, channels, 1), in [0, 1)."""
    if count + width - 1 > size:
        raise RuntimeError(f"{count} windows of {width} do not fit a dimension of {size}")
    steps, pitch = B.arange(count, sample), (size - width) / max(count - 1, 1)
    starts = trunc((sample + cast(steps, B.dtype(sample))) * pitch) - trunc(sample * pitch)
    return where(steps < count - 1, cast(starts, dtypes.int64), size - width)


def _fractional_indices(
    x: B.Tensor, widths: Sequence[int], counts: Sequence[int], samples: B.Tensor
) -> B.Tensor:
    batch, channels, *sizes = B.shape(x)
    positions = B.full((batch, channels, 1, 1), 0, dtypes.int64, x)
    for axis, (size, width, count) in enumerate(zip(sizes, widths, counts)):
        # PyTorch's two-axis kernel reads the sample for the width first.
        column = 1 - axis if len(sizes) == 2 else axis
        starts = _random_starts(samples[:batch, :, column : column + 1], size, width, count)
        inner = starts[:, :, None, None, None] + B.reshape(B.arange(width, x), (width, 1, 1))
        _, _, places, windows = B.shape(positions)
        positions = positions[:, :, :, None, :, None] * size + inner
        positions = B.reshape(positions, (batch, channels, places * width, windows * count))
    flat, shape = flatten_space(B.detach(x)), B.shape(positions)
    read = gathering.gather(flat, 2, B.reshape(positions, (*shape[:2], product(shape[2:]))))
    indices = gathering.gather(positions, 2, _winners(B.reshape(read, shape))[:, :, None])
    return B.reshape(indices, (batch, channels, *counts))


def _fractional_over(rank: int, always_indices: bool = False) -> Callable[..., Any]:
    def fractional_max_pool(
        input: B.Tensor,
        kernel_size: Any,
        output_size: Any = None,
        output_ratio: Any = None,
        return_indices: bool = False,
        _random_samples: Optional[B.Tensor] = None,
    ) -> Any:
        x, added = with_batch(input, rank, f"fractional_max_pool{rank}d")
        if output_size is None:
            if output_ratio is None:
                raise ValueError("fractional max pooling needs an output_size or an output_ratio")
            ratios = (
                output_ratio if isinstance(output_ratio, (tuple, list)) else [output_ratio] * rank
            )
            output_size = [int(size * ratio) for size, ratio in zip(B.shape(x)[2:], ratios)]
        samples = _random_samples
        if samples is None:
            samples = draws.uniform((*B.shape(x)[:2], rank), B.dtype(x), device=x)
        widths = per_axis(kernel_size, rank, "kernel_size")
        indices = _fractional_indices(
            x, widths, per_axis(output_size, rank, "output_size"), samples
        )
        return _pooled(x, indices, added, return_indices or always_indices)

    return fractional_max_pool


fractional_max_pool2d = operation(_fractional_over(2), autocast="float32 on cpu")
fractional_max_pool3d = operation(_fractional_over(3), autocast="float32 on cpu")
fractional_max_pool2d_with_indices = operation(_fractional_over(2, True))
fractional_max_pool3d_with_indices = operation(_fractional_over(3, True))
