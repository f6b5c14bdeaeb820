"""PyTorch's private steps of attention, which projects call from their own variants of it."""

from typing import Any, List, Optional, Tuple

from ... import _backend as B
from .attentions import _additive, _thirds
from .dense import linear

_Optional = Optional[B.Tensor]


def _mha_shape_check(
    query: B.Tensor,
    key: B.Tensor,
    value: B.Tensor,
    key_padding_mask: _Optional,
    attn_mask: _Optional,
    num_heads: int,
) -> bool:
    """Whether the inputs have a batch axis."""
    rank = B.ndim(query)
    if rank not in (2, 3) or B.ndim(key) != rank or B.ndim(value) != rank:
        raise AssertionError("query, key and value must all be 2-D (unbatched) or all be 3-D")
    if key_padding_mask is not None and B.ndim(key_padding_mask) != rank - 1:
        raise AssertionError(f"key_padding_mask must be {rank - 1}-D")
    if attn_mask is not None and B.ndim(attn_mask) not in (2, 3):
        raise AssertionError("attn_mask must be 2-D or 3-D")
    if attn_mask is not None and rank == 2 and B.shape(attn_mask)[:-2] not in ((), (num_heads,)):
        raise AssertionError(f"a 3-D attn_mask must have one matrix for each of {num_heads} heads")
    return rank == 3


def _in_projection(
    q: B.Tensor,
    k: B.Tensor,
    v: B.Tensor,
    w_q: B.Tensor,
    w_k: B.Tensor,
    w_v: B.Tensor,
    b_q: _Optional = None,
    b_k: _Optional = None,
    b_v: _Optional = None,
) -> Tuple[B.Tensor, ...]:
    return linear(q, w_q, b_q), linear(k, w_k, b_k), linear(v, w_v, b_v)


def _in_projection_packed(
    q: B.Tensor, k: B.Tensor, v: B.Tensor, w: B.Tensor, b: _Optional = None
) -> List[B.Tensor]:
    return list(map(linear, (q, k, v), _thirds(w), _thirds(b)))


def _none_or_dtype(input: _Optional) -> Any:
    return None if input is None else B.dtype(input)


def _canonical_mask(
    mask: _Optional,
    mask_name: str,
    other_type: Any,
    other_name: str,
    target_type: B.DType,
    check_other: bool = True,
) -> _Optional:
    """A mask to add to the scores. In PyTorch the other mask decides only whether to warn."""
    return _additive(mask, mask_name, target_type)
