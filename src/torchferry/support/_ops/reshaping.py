"""Views of all of a tensor's elements, at another shape or in another order."""

from typing import Any, List, Optional, Sequence, Tuple

from .. import _backend as B
from .._core import layouts, views
from .._core.arguments import axes_of, axis_of, broadcast_shape, product, sizes_of
from .._core.operations import operation
from .._core.results import Size
from .many_axes import ManyAxes, core_shape


def _resolved(sizes: Tuple[int, ...], count: int) -> Tuple[int, ...]:
    """`sizes` with its -1 worked out."""
    shape = sizes
    if -1 in sizes:
        axis = sizes.index(-1)
        rest = product(sizes[:axis] + sizes[axis + 1 :])
        if rest > 0:
            shape = (*sizes[:axis], count // rest, *sizes[axis + 1 :])
    total = product(shape)
    static = type(total) is int and type(count) is int
    if static and (total != count or min(shape, default=0) < 0):
        raise RuntimeError(f"shape '{list(sizes)}' is invalid for input of size {count}")
    return shape


def _reshaped(x: B.Tensor, shape: Sequence[int]) -> Any:
    """A view wherever PyTorch makes one, and otherwise a copy."""
    if type(x) is ManyAxes:
        x = x.core
    if len(shape) > B.MAX_AXES:
        return ManyAxes(_reshaped(x, core_shape(shape)), shape)
    if x._alias is None:
        return views.record_view(B.reshape(x, shape), x, layouts.row_major(shape), 0)
    strides = layouts.reshaped(B.shape(x), x._alias.strides, shape)
    if strides is None:
        result = B.reshape(x, shape)
        return B.clone(result) if B.shares_memory(result, x) else result
    return views.record_view(B.reshape(x, shape), x, strides, x._alias.offset)


@operation
def reshape(input: B.Tensor, shape: Sequence[int]) -> B.Tensor:
    return _reshaped(input, _resolved(sizes_of([shape]), product(B.shape(input))))


@operation(method=True)
def flatten(input: B.Tensor, start_dim: int = 0, end_dim: int = -1) -> B.Tensor:
    shape = B.shape(input)
    first, last = axis_of(start_dim, len(shape)), axis_of(end_dim, len(shape))
    if first > last:
        raise RuntimeError("flatten() has invalid args: start_dim cannot come after end_dim")
    if first == last and shape:
        return input
    return _reshaped(input, (*shape[:first], product(shape[first : last + 1]), *shape[last + 1 :]))


@operation(method=True)
def unflatten(input: B.Tensor, dim: int, sizes: Sequence[int]) -> B.Tensor:
    shape = B.shape(input)
    axis = axis_of(dim, len(shape))
    parts = _resolved(sizes_of([sizes]), shape[axis])
    return _reshaped(input, (*shape[:axis], *parts, *shape[axis + 1 :]))


def _contiguous(x: B.Tensor) -> B.Tensor:
    return x if views.is_contiguous(x) else B.clone(x)


@operation(method=True)
def ravel(input: B.Tensor) -> B.Tensor:
    return _reshaped(_contiguous(input), (product(B.shape(input)),))


@operation
def squeeze(input: B.Tensor, dim: Any = None) -> B.Tensor:
    shape = B.shape(input)
    axes = range(len(shape)) if dim is None else axes_of(dim, len(shape))
    return _reshaped(input, [n for axis, n in enumerate(shape) if n != 1 or axis not in axes])


@operation(method=True)
def unsqueeze(input: B.Tensor, dim: int) -> B.Tensor:
    shape = B.shape(input)
    axis = axis_of(dim, len(shape) + 1)
    return _reshaped(input, (*shape[:axis], 1, *shape[axis:]))


def _permuted(x: B.Tensor, axes: Sequence[int]) -> B.Tensor:
    if not axes:
        return _reshaped(x, ())
    if type(x) is ManyAxes:
        return x.permuted(axes, _permuted)
    strides, offset = views.layout_of(x)
    return views.record_view(B.permute(x, axes), x, tuple([strides[a] for a in axes]), offset)


@operation
def permute(input: B.Tensor, dims: Sequence[int]) -> B.Tensor:
    rank = B.ndim(input)
    if len(dims) != rank:
        raise RuntimeError(f"permute: the tensor has {rank} dimensions, but got {list(dims)}")
    return _permuted(input, axes_of(list(dims), rank))


@operation(method=True)
def transpose(input: B.Tensor, dim0: int, dim1: int) -> B.Tensor:
    strides, offset = views.layout_of(input)
    rank = len(strides)
    first, second = axis_of(dim0, rank), axis_of(dim1, rank)
    if not rank:
        return _reshaped(input, ())
    axes, swapped = list(range(rank)), list(strides)
    axes[first], axes[second] = second, first
    swapped[first], swapped[second] = strides[second], strides[first]
    return views.record_view(B.permute(input, axes), input, tuple(swapped), offset)


swapdims = transpose


@operation(method=True)
def swapaxes(input: B.Tensor, axis0: int, axis1: int) -> B.Tensor:
    return transpose(input, axis0, axis1)


@operation(method=True)
def t(input: B.Tensor) -> B.Tensor:
    if B.ndim(input) > 2:
        raise RuntimeError(f"t() expects a tensor with <= 2 dimensions, but got {B.ndim(input)}D")
    return transpose(input, 0, -1)


@operation(method=True)
def movedim(input: B.Tensor, source: Any, destination: Any) -> B.Tensor:
    rank = B.ndim(input)
    sources, destinations = axes_of(source, rank), axes_of(destination, rank)
    if len(sources) != len(destinations):
        raise RuntimeError("movedim: source and destination must have the same number of dims")
    axes = [axis for axis in range(rank) if axis not in sources]
    for position, axis in sorted(zip(destinations, sources)):
        axes.insert(position, axis)
    return _permuted(input, axes[:rank])


moveaxis = movedim


@operation(method=True)
def broadcast_to(input: B.Tensor, size: Sequence[int]) -> B.Tensor:
    old, wanted = B.shape(input), sizes_of([size])
    added = len(wanted) - len(old)
    if added < 0:
        raise RuntimeError(f"cannot expand shape {list(old)} to fewer dimensions: {list(wanted)}")
    shape: List[int] = list(wanted[:added])
    strides = [0] * added
    old_strides, offset = views.layout_of(input)
    for have, want, stride in zip(old, wanted[added:], old_strides):
        if want != -1 and have != 1 and have != want and not B.is_traced(input):
            raise RuntimeError(f"cannot expand shape {list(old)} to {list(wanted)}")
        shape.append(have if want == -1 or have != 1 else want)
        strides.append(stride if have == shape[-1] else 0)
    if tuple(shape) == old:
        return _reshaped(input, old)
    return views.record_view(B.broadcast_to(input, shape), input, tuple(strides), offset)


def broadcast_shapes(*shapes: Any) -> Size:
    return Size(broadcast_shape(*[sizes_of([shape]) for shape in shapes]))


@operation
def broadcast_tensors(*tensors: B.Tensor) -> Tuple[B.Tensor, ...]:
    shape = broadcast_shape(*map(B.shape, tensors))
    return tuple(broadcast_to(x, shape) for x in tensors)


def _at_least(tensors: Sequence[Any], shapes: Sequence[Sequence[Optional[int]]]) -> Any:
    """`shapes[rank]` is what a tensor of that rank becomes; None stands for its next own axis."""

    def padded(x: B.Tensor) -> B.Tensor:
        if B.ndim(x) >= len(shapes):
            return x
        own = iter(B.shape(x))
        return _reshaped(x, [next(own) if n is None else n for n in shapes[B.ndim(x)]])

    if len(tensors) == 1:
        only = tensors[0]
        return tuple(map(padded, only)) if isinstance(only, (tuple, list)) else padded(only)
    return tuple(map(padded, tensors))


@operation
def atleast_1d(*tensors: Any) -> Any:
    return _at_least(tensors, [(1,)])


@operation
def atleast_2d(*tensors: Any) -> Any:
    return _at_least(tensors, [(1, 1), (1, None)])


@operation
def atleast_3d(*tensors: Any) -> Any:
    return _at_least(tensors, [(1, 1, 1), (1, None, 1), (None, None, 1)])
