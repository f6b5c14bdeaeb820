"""The functional twins of views: copies of them, and copies with one part replaced."""

from typing import Any, Callable, Optional, Sequence

from .. import _backend as B
from .._core import dtypes
from .._core.arguments import axis_of, count_of
from .._core.operations import operation
from .._core.promotion import as_operand, cast
from . import reshaping, slicing
from .complexes import conj
from .shorthand import flat


def _replacing(x: B.Tensor, src: B.Tensor, part: Callable[[B.Tensor], B.Tensor]) -> B.Tensor:
    positions = part(B.reshape(B.arange(count_of(x), x), B.shape(x)))
    if B.shape(positions) != B.shape(src):
        raise RuntimeError(
            f"expected src of shape {list(B.shape(positions))}, not {list(B.shape(src))}"
        )
    return B.reshape(B.put_rows(flat(x), flat(positions), flat(cast(src, B.dtype(x)))), B.shape(x))


@operation(method=True)
def select_scatter(input: B.Tensor, src: B.Tensor, dim: int, index: int) -> B.Tensor:
    return _replacing(input, src, lambda x: slicing.select(x, dim, index))


@operation(method=True)
def slice_scatter(
    input: B.Tensor, src: B.Tensor, dim: int = 0, start: Any = None, end: Any = None, step: int = 1
) -> B.Tensor:
    index = (*[slice(None)] * axis_of(dim, B.ndim(input)), slice(start, end, step))
    return _replacing(input, src, lambda x: x[index])


@operation(method=True)
def diagonal_scatter(
    input: B.Tensor, src: B.Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1
) -> B.Tensor:
    return _replacing(input, src, lambda x: slicing.diagonal(x, offset, dim1, dim2))


@operation(method=True)
def as_strided_scatter(
    input: B.Tensor,
    src: B.Tensor,
    size: Sequence[int],
    stride: Sequence[int],
    storage_offset: Optional[int] = None,
) -> B.Tensor:
    return _replacing(input, src, lambda x: slicing.as_strided(x, size, stride, storage_offset))


def _copy_of(view: Callable[..., Any]) -> Any:
    def copy(*args: Any, **kwargs: Any) -> Any:
        result = view(*args, **kwargs)
        return tuple(map(B.clone, result)) if isinstance(result, tuple) else B.clone(result)

    return copy


@operation
def fill(input: B.Tensor, value: Any) -> B.Tensor:
    return B.where(
        B.full((), True, dtypes.bool_, input), as_operand(value, B.dtype(input), input), input
    )


@operation(method=True)
def adjoint(input: B.Tensor) -> B.Tensor:
    return conj(reshaping.transpose(input, -2, -1))


alias_copy = operation(_copy_of(lambda input: input))
as_strided_copy = operation(_copy_of(slicing.as_strided))
diagonal_copy = operation(_copy_of(slicing.diagonal))
expand_copy = operation(_copy_of(reshaping.broadcast_to))
permute_copy = operation(_copy_of(reshaping.permute))
select_copy = operation(_copy_of(slicing.select))
split_with_sizes_copy = operation(_copy_of(slicing.split_with_sizes))
squeeze_copy = operation(_copy_of(reshaping.squeeze))
t_copy = operation(_copy_of(reshaping.t))
transpose_copy = operation(_copy_of(reshaping.transpose))
unbind_copy = operation(_copy_of(slicing.unbind))
unfold_copy = operation(
    _copy_of(lambda input, dimension, size, step: slicing._windows(input, dimension, size, step))
)
unsqueeze_copy = operation(_copy_of(reshaping.unsqueeze))
view_copy = operation(_copy_of(lambda input, size: reshaping.reshape(input, size)))
unsafe_chunk = operation(slicing.chunk, method=True)


@operation(method=True)
def unsafe_split(input: B.Tensor, split_size: int, dim: int = 0) -> Any:
    return slicing.split(input, split_size, dim)
