"""Windows over the spatial axes, as tables of positions.

Convolution, pooling, `fold` and `unfold` all read or write through such a table, so a target
needs only `take` and `add_rows` to run them. A table is (places in a window, windows), and holds
-1 where a window overhangs the input.
"""

from typing import Any, List, NamedTuple, Sequence, Tuple

import numpy as np

from ... import _backend as B
from ..._core.arguments import product
from ._shared import per_axis, table


class Window(NamedTuple):
    """Each field has one entry for each spatial axis."""

    size: Tuple[int, ...]
    stride: Tuple[int, ...]
    padding: Tuple[int, ...]
    dilation: Tuple[int, ...]

    def spans(self) -> List[int]:
        return [step * (size - 1) + 1 for size, step in zip(self.size, self.dilation)]

    def counts(self, sizes: Sequence[int], ceil_mode: bool = False) -> Tuple[int, ...]:
        """How many windows fit along each axis."""
        counts = []
        for size, span, stride, padding in zip(sizes, self.spans(), self.stride, self.padding):
            count = (size + 2 * padding - span + (stride - 1 if ceil_mode else 0)) // stride + 1
            if ceil_mode and stride > span - padding:
                # The last window must start within the input.
                count = min(count, (size + padding - 1) // stride + 1)
            if count < 1:
                raise RuntimeError(
                    f"Output size is too small: a kernel of {list(self.size)} with dilation "
                    f"{list(self.dilation)} and padding {list(self.padding)} does not fit an "
                    f"input of {list(sizes)}"
                )
            counts.append(count)
        return tuple(counts)

    def axis_tables(self, sizes: Sequence[int], counts: Sequence[int]) -> List[np.ndarray]:
        tables = []
        for extent, count, size, stride, padding, step in zip(sizes, counts, *self):
            places = np.add.outer(np.arange(size) * step, np.array(range(count)) * stride - padding)
            tables.append(np.where((places >= 0) & (places < extent), places, -1))
        return tables

    def positions(self, sizes: Sequence[int], counts: Sequence[int]) -> np.ndarray:
        return joined(self.axis_tables(sizes, counts), sizes)


def window_of(rank: int, size: Any, stride: Any, padding: Any, dilation: Any) -> Window:
    window = Window(
        per_axis(size, rank, "kernel_size"),
        per_axis(stride, rank, "stride"),
        per_axis(padding, rank, "padding"),
        per_axis(dilation, rank, "dilation"),
    )
    if min(window.size + window.stride + window.dilation) < 1 or min(window.padding) < 0:
        raise RuntimeError(
            f"kernel_size, stride and dilation must be positive and padding not negative: {window}"
        )
    return window


def joined(tables: Sequence[np.ndarray], sizes: Sequence[int]) -> np.ndarray:
    """One table into the flattened spatial axes, from one table for each."""
    flat = tables[0]
    for inner, size in zip(tables[1:], sizes[1:]):
        outer, inner = flat[:, None, :, None], inner[None, :, None, :]
        flat = np.where((outer < 0) | (inner < 0), -1, outer * size + inner)
        flat = flat.reshape(flat.shape[0] * flat.shape[1], flat.shape[2] * flat.shape[3])
    return flat


def flatten_space(x: B.Tensor) -> B.Tensor:
    shape = B.shape(x)
    return B.reshape(x, (*shape[:2], product(shape[2:])))


def read_windows(x: B.Tensor, positions: np.ndarray) -> B.Tensor:
    """(batch, channels, places, windows), with zero outside the input."""
    flat = flatten_space(x)
    batch, channels, size = B.shape(flat)
    if (positions < 0).any():
        flat = B.concat([flat, B.full((batch, channels, 1), 0, B.dtype(x), x)], 2)
    index = table(np.where(positions < 0, size, positions).ravel(), device=x)
    return B.reshape(B.take(flat, 2, index), (batch, channels, *positions.shape))


def add_windows(values: B.Tensor, positions: np.ndarray, sizes: Sequence[int]) -> B.Tensor:
    """The transpose of `read_windows`: overlaps add up."""
    batch, channels = B.shape(values)[:2]
    size = product(sizes)
    rows = B.permute(B.reshape(values, (batch * channels, positions.size)), (1, 0))
    index = table(np.where(positions < 0, size, positions).ravel(), device=values)
    totals = B.add_rows(
        B.full((size + 1, batch * channels), 0, B.dtype(values), values), index, rows
    )
    totals = B.compact(B.permute(B.take_range(totals, 0, 0, size), (1, 0)))
    return B.reshape(totals, (batch, channels, *sizes))
