"""Layers that merge and split axes."""

from typing import Sequence

from ... import _backend as B
from ..._ops import reshaping
from ._parts import Layer


class Flatten(Layer):
    _shown = ("start_dim", "end_dim")

    def __init__(self, start_dim: int = 1, end_dim: int = -1) -> None:
        super().__init__(start_dim=start_dim, end_dim=end_dim)

    def forward(self, input: B.Tensor) -> B.Tensor:
        return reshaping.flatten(input, self.start_dim, self.end_dim)


class Unflatten(Layer):
    _shown = ("dim", "unflattened_size")

    def __init__(self, dim: int, unflattened_size: Sequence[int]) -> None:
        if not isinstance(unflattened_size, (tuple, list)):
            raise TypeError("unflattened_size must be a tuple of ints")
        super().__init__(dim=dim, unflattened_size=unflattened_size)

    def forward(self, input: B.Tensor) -> B.Tensor:
        return reshaping.unflatten(input, self.dim, self.unflattened_size)
