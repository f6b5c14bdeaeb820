"""Private functions of `torch` that libraries call."""

from typing import Any

from .. import _backend as B
from .._core import dtypes
from .._core.promotion import cast
from . import conversion, creation, reductions, rejection
from .pointwise import clamp
from .shorthand import with_gradient_of


def _aminmax(input: B.Tensor, dim: Any = None, keepdim: bool = False) -> Any:
    return tuple(reductions.aminmax(input, dim=dim, keepdim=keepdim))


def _shape_as_tensor(input: B.Tensor) -> B.Tensor:
    return creation.tensor(B.shape(input), dtype=dtypes.int64)


def _softmax_backward_data(
    grad_output: B.Tensor, output: B.Tensor, dim: int, input_dtype: Any
) -> B.Tensor:
    weighted = grad_output * output
    grad = weighted - output * reductions.sum(weighted, dim, True)
    return cast(grad, dtypes.checked(input_dtype))


def _sample_dirichlet(input: B.Tensor, generator: Any = None) -> B.Tensor:
    # In float64, since small concentrations give weights that float32 cannot tell from zero.
    weights = rejection._standard_gamma(cast(input, dtypes.float64), generator)
    shares = cast(weights / reductions.sum(weights, -1, True), B.dtype(input))
    limits = conversion.finfo(B.dtype(input))
    return with_gradient_of(clamp(shares, limits.tiny, 1 - limits.eps / 2), shares)
