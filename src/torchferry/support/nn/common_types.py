"""Annotations for a size that is one number or a tuple of them."""

from typing import Optional, Tuple, Union

from .. import _backend as B

_size_any_t = Union[int, Tuple[int, ...]]
_size_1_t = Union[int, Tuple[int]]
_size_2_t = Union[int, Tuple[int, int]]
_size_3_t = Union[int, Tuple[int, int, int]]
_size_4_t = Union[int, Tuple[int, int, int, int]]
_size_5_t = Union[int, Tuple[int, int, int, int, int]]
_size_6_t = Union[int, Tuple[int, int, int, int, int, int]]
_size_any_opt_t = Union[int, None, Tuple[Optional[int], ...]]
_size_2_opt_t = Union[int, None, Tuple[Optional[int], Optional[int]]]
_size_3_opt_t = Union[int, None, Tuple[Optional[int], Optional[int], Optional[int]]]
_ratio_any_t = Union[float, Tuple[float, ...]]
_ratio_2_t = Union[float, Tuple[float, float]]
_ratio_3_t = Union[float, Tuple[float, float, float]]
_tensor_list_t = Union[B.Tensor, Tuple[B.Tensor, ...]]
_maybe_indices_t = Union[B.Tensor, Tuple[B.Tensor, B.Tensor]]
