"""Methods about shape and layout that no function of `torch` gives as they are."""

from typing import Any, Callable, Optional

from .. import _backend as B
from .._core import dtypes, layouts, sharing, views
from .._core.arguments import axis_of, broadcast_shape, count_of, product, sizes_of
from .._core.kernels import kernel, no_kernel
from .._core.operations import method
from .._core.results import Size
from .._ops import joining, rearranging, reshaping, slicing
from .._ops.conversion import _check_memory_format, channels_last, channels_last_3d


@method
def size(self: B.Tensor, dim: Optional[int] = None) -> Any:
    shape = B.shape(self)
    if dim is None:
        return Size(shape)
    if not shape:
        raise IndexError(f"Dimension specified as {dim} but tensor has no dimensions")
    return shape[axis_of(dim, len(shape))]


@method
def dim(self: B.Tensor) -> int:
    return B.ndim(self)


ndimension = method(dim, "ndimension")


@method
def nelement(self: B.Tensor) -> int:
    return count_of(self)


@method
def element_size(self: B.Tensor) -> int:
    return dtypes.traits(B.dtype(self)).bits // 8


@method
def stride(self: B.Tensor, dim: Optional[int] = None) -> Any:
    strides = views.layout_of(self)[0]
    return strides if dim is None else strides[axis_of(dim, len(strides))]


@method
def storage_offset(self: B.Tensor) -> int:
    return views.layout_of(self)[1]


@method
def data_ptr(self: B.Tensor) -> int:
    """Equal for tensors that start at the same element, as PyTorch's is; not a real address."""
    return (views.storage_id(self) << 16) + storage_offset(self) * element_size(self)


@method
def is_contiguous(self: B.Tensor, memory_format: Any = None) -> bool:
    if memory_format in (channels_last, channels_last_3d):
        rank = B.ndim(self)
        return rank > 3 and views.is_contiguous(reshaping.movedim(self, 1, rank - 1))
    return views.is_contiguous(self)


@method
def contiguous(self: B.Tensor, memory_format: Any = None) -> B.Tensor:
    _check_memory_format(memory_format)
    return reshaping._contiguous(self)


@kernel
def _reinterpret(x: B.Tensor, dtype: B.DType) -> B.Tensor:
    no_kernel("Tensor.view(dtype)")


@method
def view(self: B.Tensor, *sizes: Any, size: Any = None, dtype: Any = None) -> B.Tensor:
    if dtype is not None or (len(sizes) == 1 and isinstance(sizes[0], B.DTypeClass)):
        dtype = dtypes.checked(sizes[0] if dtype is None else dtype)
        if dtype is not B.dtype(self):
            own = B.dtype(self)
            return sharing.reinterpreted(
                views.detach(self), lambda x: _reinterpret(x, dtype), lambda x: _reinterpret(x, own)
            )
        size = B.shape(self)
    return _reshape(self, sizes if size is None else [size])


@method
def reshape(self: B.Tensor, *sizes: Any, shape: Any = None) -> B.Tensor:
    return _reshape(self, sizes if shape is None else [shape])


def _reshape(x: B.Tensor, sizes: Any) -> B.Tensor:
    return reshaping._reshaped(x, reshaping._resolved(sizes_of(sizes), product(B.shape(x))))


@method
def reshape_as(self: B.Tensor, other: B.Tensor) -> B.Tensor:
    return reshape(self, B.shape(other))


view_as = method(reshape_as, "view_as")
resize = method(reshape, "resize")
resize_as = method(reshape_as, "resize_as")


@method
def permute(self: B.Tensor, *axes: Any, dims: Any = None) -> B.Tensor:
    return reshaping.permute(self, sizes_of(axes) if dims is None else dims)


@method
def squeeze(self: B.Tensor, *axes: Any, dim: Any = None) -> B.Tensor:
    return reshaping.squeeze(self, axes if len(axes) > 1 else axes[0] if axes else dim)


@method
def expand(self: B.Tensor, *sizes: Any, size: Any = None) -> B.Tensor:
    return reshaping.broadcast_to(self, sizes_of(sizes) if size is None else size)


@method
def expand_as(self: B.Tensor, other: B.Tensor) -> B.Tensor:
    return reshaping.broadcast_to(self, B.shape(other))


@method
def repeat(self: B.Tensor, *counts: Any, repeats: Any = None) -> B.Tensor:
    counts = sizes_of(counts if repeats is None else [repeats])
    if len(counts) < B.ndim(self):
        raise RuntimeError("repeat needs at least as many counts as the tensor has dimensions")
    return joining.tile(self, counts)


@method
def tile(self: B.Tensor, *counts: Any, dims: Any = None) -> B.Tensor:
    return joining.tile(self, sizes_of(counts) if dims is None else dims)


@method
def flip(self: B.Tensor, *axes: Any, dims: Any = None) -> B.Tensor:
    return rearranging.flip(self, sizes_of(axes) if dims is None else dims)


@method
def split(self: B.Tensor, split_size: Any, dim: int = 0) -> Any:
    return slicing.split(self, split_size, dim)


unfold = method(slicing._windows, "unfold")


@method
def sum_to_size(self: B.Tensor, *sizes: Any, size: Any = None) -> B.Tensor:
    shape, wanted = B.shape(self), sizes_of(sizes if size is None else [size])
    if broadcast_shape(wanted, shape) != shape:
        raise RuntimeError(f"size {list(wanted)} is not expandable to size {list(shape)}")
    padded = (1,) * (len(shape) - len(wanted)) + wanted
    axes = [axis for axis in range(len(shape)) if padded[axis] != shape[axis]]
    if wanted == shape:
        return self
    x = (
        B.cast(self, dtypes.int64)
        if dtypes.traits(B.dtype(self))[1:] < (dtypes.INTEGER, 64)
        else self
    )
    return B.reshape(B.reduce_sum(x, axes, True) if axes else B.clone(x), wanted)


def _in_place(view_of: Callable[..., B.Tensor]) -> Callable[..., B.Tensor]:
    def in_place(self: B.Tensor, *args: Any, **kwargs: Any) -> B.Tensor:
        return views.relayout(self, view_of(self, *args, **kwargs))

    return in_place


squeeze_ = method(_in_place(squeeze), "squeeze_")
unsqueeze_ = method(_in_place(reshaping.unsqueeze), "unsqueeze_")
t_ = method(_in_place(reshaping.t), "t_")
transpose_ = method(_in_place(reshaping.transpose), "transpose_")
swapdims_ = method(transpose_, "swapdims_")
swapaxes_ = method(_in_place(reshaping.swapaxes), "swapaxes_")
as_strided_ = method(_in_place(slicing.as_strided), "as_strided_")


@method
def resize_(self: B.Tensor, *sizes: Any, size: Any = None, memory_format: Any = None) -> B.Tensor:
    _check_memory_format(memory_format)
    shape = sizes_of(sizes if size is None else [size])
    if shape == B.shape(self):
        return self
    if B.requires_grad(self):
        raise RuntimeError("cannot resize variables that require grad")
    flat, offset, count = views.flat_storage(self), views.layout_of(self)[1], product(shape)
    spare = B.shape(flat)[0] - offset - count
    if spare >= 0:
        return views.relayout(self, slicing.as_strided(self, shape, layouts.row_major(shape)))
    kept = B.take_range(flat, 0, offset, B.shape(flat)[0])
    grown = B.concat([kept, B.full((-spare,), 0, B.dtype(self), self)], 0)
    views.replace_data(self, B.reshape(grown, shape))
    return self


@method
def resize_as_(self: B.Tensor, the_template: B.Tensor, memory_format: Any = None) -> B.Tensor:
    return resize_(self, B.shape(the_template), memory_format=memory_format)
