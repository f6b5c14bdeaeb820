"""Embedding tables."""

from typing import Any, Optional, Tuple

from ... import _backend as B
from ..._core.grad_mode import no_grad
from .. import functional as F
from .. import init
from ..functional.embeddings import _padding_row
from ..parameter import Parameter
from ._parts import Layer, new_parameter, unusual


class _Table(Layer):
    def _add_weight(self, given: Optional[B.Tensor], frozen: bool, device: Any, dtype: Any) -> None:
        shape = (self.num_embeddings, self.embedding_dim)
        if given is not None and B.shape(given) != shape:
            raise AssertionError("Shape of weight does not match num_embeddings and embedding_dim")
        data = new_parameter(shape, device, dtype) if given is None else given
        self.weight = Parameter(data, not frozen)
        if self.padding_idx is not None:
            self.padding_idx: Optional[int] = _padding_row(self.padding_idx, data)
        if given is None:
            self.reset_parameters()

    def reset_parameters(self) -> None:
        init.normal_(self.weight)
        self._fill_padding_idx_with_zero()

    def _fill_padding_idx_with_zero(self) -> None:
        if self.padding_idx is not None:
            with no_grad():
                self.weight[self.padding_idx] = 0

    def _renorming(self) -> str:
        return unusual(self, max_norm=None, norm_type=2, scale_grad_by_freq=False)


def _table_shape(embeddings: B.Tensor) -> Tuple[int, int]:
    if B.ndim(embeddings) != 2:
        raise AssertionError("Embeddings parameter is expected to be 2-dimensional")
    rows, columns = B.shape(embeddings)
    return rows, columns


class Embedding(_Table):
    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: Optional[int] = None,
        max_norm: Optional[float] = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
        _weight: Optional[B.Tensor] = None,
        _freeze: bool = False,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(num_embeddings=num_embeddings, embedding_dim=embedding_dim, sparse=sparse)
        self.padding_idx, self.max_norm, self.norm_type = padding_idx, max_norm, norm_type
        self.scale_grad_by_freq = scale_grad_by_freq
        self._add_weight(_weight, _freeze, device, dtype)

    def forward(self, input: B.Tensor) -> B.Tensor:
        settings = (self.max_norm, self.norm_type, self.scale_grad_by_freq, self.sparse)
        return F.embedding(input, self.weight, self.padding_idx, *settings)

    def extra_repr(self) -> str:
        return (
            f"{self.num_embeddings}, {self.embedding_dim}{unusual(self, padding_idx=None)}"
            f"{self._renorming()}{unusual(self, sparse=False)}"
        )

    @classmethod
    def from_pretrained(
        cls,
        embeddings: B.Tensor,
        freeze: bool = True,
        padding_idx: Optional[int] = None,
        max_norm: Optional[float] = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
    ) -> Any:
        rows, columns = _table_shape(embeddings)
        settings = (padding_idx, max_norm, norm_type, scale_grad_by_freq, sparse)
        return cls(rows, columns, *settings, embeddings, freeze)


class EmbeddingBag(_Table):
    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        max_norm: Optional[float] = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        mode: str = "mean",
        sparse: bool = False,
        _weight: Optional[B.Tensor] = None,
        include_last_offset: bool = False,
        padding_idx: Optional[int] = None,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(mode=mode, include_last_offset=include_last_offset, sparse=sparse)
        self.num_embeddings, self.embedding_dim = num_embeddings, embedding_dim
        self.max_norm, self.norm_type = max_norm, norm_type
        self.scale_grad_by_freq, self.padding_idx = scale_grad_by_freq, padding_idx
        self._add_weight(_weight, False, device, dtype)

    def forward(
        self,
        input: B.Tensor,
        offsets: Optional[B.Tensor] = None,
        per_sample_weights: Optional[B.Tensor] = None,
    ) -> B.Tensor:
        settings = (self.max_norm, self.norm_type, self.scale_grad_by_freq, self.mode, self.sparse)
        bags = (per_sample_weights, self.include_last_offset, self.padding_idx)
        return F.embedding_bag(input, self.weight, offsets, *settings, *bags)

    def extra_repr(self) -> str:
        return (
            f"{self.num_embeddings}, {self.embedding_dim}{self._renorming()}, mode={self.mode!r}"
            f"{unusual(self, padding_idx=None)}"
        )

    @classmethod
    def from_pretrained(
        cls,
        embeddings: B.Tensor,
        freeze: bool = True,
        max_norm: Optional[float] = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        mode: str = "mean",
        sparse: bool = False,
        include_last_offset: bool = False,
        padding_idx: Optional[int] = None,
    ) -> Any:
        settings = (max_norm, norm_type, scale_grad_by_freq, mode, sparse)
        rows, columns = _table_shape(embeddings)
        bag = cls(rows, columns, *settings, embeddings, include_last_offset, padding_idx)
        return bag.requires_grad_(not freeze)
