"""Lengths of vectors, and distances between them."""

from typing import Any

import numpy as np

from ... import _backend as B
from ..._core.arguments import broadcast, broadcast_shape
from ..._core.operations import operation
from ..._core.promotion import promote
from ..._ops import reductions
from ..._ops.norms import _lengths, _vector_norm
from ._shared import at_least, table, with_value


@operation(autocast="float32 on cuda")
def normalize(input: B.Tensor, p: float = 2.0, dim: Any = 1, eps: float = 1e-12) -> B.Tensor:
    return input / at_least(_vector_norm(input, 2 if p == "fro" else p, dim, True), eps)


@operation(autocast="float32 on cuda")
def cosine_similarity(x1: B.Tensor, x2: B.Tensor, dim: int = 1, eps: float = 1e-8) -> B.Tensor:
    shape = broadcast_shape(B.shape(x1), B.shape(x2))

    def direction(x: B.Tensor) -> B.Tensor:
        length = _vector_norm(x, 2, dim, True)
        # PyTorch applies the lower bound unseen by the gradient.
        return x / B.where(length < eps, with_value(length, at_least(length, eps)), length)

    first, second = (direction(broadcast(x, shape)) for x in promote(x1, x2))
    return reductions.sum(first * second, dim)


@operation
def pairwise_distance(
    x1: B.Tensor, x2: B.Tensor, p: float = 2.0, eps: float = 1e-6, keepdim: bool = False
) -> B.Tensor:
    return _vector_norm(x1 - x2 + float(eps), p, -1, keepdim)


@operation(autocast="float32 on cuda")
def pdist(input: B.Tensor, p: float = 2) -> B.Tensor:
    if B.ndim(input) != 2 or p < 0:
        raise RuntimeError("pdist only supports 2D tensors and non-negative p values")
    first, second = (
        B.take(input, 0, table(rows, device=input))
        for rows in np.triu_indices(B.shape(input)[0], 1)
    )
    return _lengths(first - second, p if B.shape(input)[1] else 1)
