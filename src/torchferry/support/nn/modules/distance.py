"""Layers that compare two batches of vectors."""

from ... import _backend as B
from .. import functional as F
from ._parts import Layer


class PairwiseDistance(Layer):
    def __init__(self, p: float = 2.0, eps: float = 1e-6, keepdim: bool = False) -> None:
        super().__init__(norm=p, eps=eps, keepdim=keepdim)

    def forward(self, x1: B.Tensor, x2: B.Tensor) -> B.Tensor:
        return F.pairwise_distance(x1, x2, self.norm, self.eps, self.keepdim)


class CosineSimilarity(Layer):
    def __init__(self, dim: int = 1, eps: float = 1e-8) -> None:
        super().__init__(dim=dim, eps=eps)

    def forward(self, x1: B.Tensor, x2: B.Tensor) -> B.Tensor:
        return F.cosine_similarity(x1, x2, self.dim, self.eps)
