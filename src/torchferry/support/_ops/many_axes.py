"""A tensor with more axes than the target can have, as code that cuts video into patches makes.

It can be rearranged, sliced, reduced, and computed with element by element. The rest is refused.
"""

from typing import Any, Callable, Dict, Sequence

from .. import _backend as B
from .._core import devices
from .._core.arguments import axes_of, is_tensor, product
from .._core.modes import run_past_modes
from .._core.operations import methods
from .._core.results import Size
from .._core.stand_ins import StandIn

# These read only the shape, and end in `reshaped` or `permuted` of `reshaping.py`.
_REARRANGING = """
    reshape view flatten unflatten squeeze unsqueeze permute movedim moveaxis size dim numel
"""
_OF_ELEMENTS = """
    contiguous clone detach to float double half bfloat16 cpu cuda neg abs square sqrt exp log sin
    cos tanh sigmoid relu add sub mul div pow __neg__ __add__ __radd__ __sub__ __rsub__ __mul__
    __rmul__ __truediv__ __rtruediv__ __pow__
"""


class ManyAxes(StandIn):
    """`core` is the tensor without its axes of size 1 or, if it still has too many, flat."""

    rules: Dict[str, Callable[..., Any]] = {}
    description = "a tensor with so many axes"
    advice = f"{B.NAME} computes with at most {B.MAX_AXES}. Reshape it to fewer first."

    def __init__(self, core: B.Tensor, shape: Sequence[int]) -> None:
        self.core, self.shape = core, Size(shape)

    def __repr__(self) -> str:
        return f"tensor of shape {list(self.shape)}, with the elements of {self.core!r}"

    dtype = property(lambda self: B.dtype(self.core))
    device = property(lambda self: devices.device_of(self.core))
    requires_grad = property(lambda self: B.requires_grad(self.core))

    def permuted(self, axes: Sequence[int], permute: Callable[..., B.Tensor]) -> "ManyAxes":
        """`permute` records a view. A flat core is copied instead."""
        long = [axis for axis, size in enumerate(self.shape) if size != 1]
        order = [long.index(axis) for axis in axes if axis in long]
        if B.ndim(self.core) == len(long):
            core = permute(self.core, order)
        else:
            core = _flat_permuted(self.core, [self.shape[axis] for axis in long], order)
        return ManyAxes(core, [self.shape[axis] for axis in axes])


def core_shape(shape: Sequence[int]) -> Sequence[int]:
    long = [size for size in shape if size != 1]
    return long if len(long) <= B.MAX_AXES else [product(long)]


def _flat_permuted(flat: B.Tensor, sizes: Sequence[int], order: Sequence[int]) -> B.Tensor:
    """Brings each axis to the end in turn, which takes only three axes at a time."""
    present = list(range(len(sizes)))
    for axis in order:
        place = present.index(axis)
        lengths = [sizes[n] for n in present]
        before, after = product(lengths[:place]), product(lengths[place + 1 :])
        flat = B.permute(B.reshape(flat, (before, sizes[axis], after)), (0, 2, 1))
        present.append(present.pop(place))
    return B.clone(B.reshape(flat, (product(sizes),)))


def _rearranging(name: str) -> Callable[..., Any]:
    return lambda *args, **kwargs: run_past_modes(methods[name], args, kwargs)


def _of_elements(name: str) -> Callable[..., ManyAxes]:
    """The other operands are numbers, or have the same shape."""

    def apply(*args: Any, **kwargs: Any) -> ManyAxes:
        given = (*args, *kwargs.values())
        shapes = {x.shape for x in given if isinstance(x, ManyAxes)}
        if len(shapes) > 1 or any(is_tensor(x) and B.ndim(x) for x in given):
            ManyAxes.refuse(f"broadcasting in {name}")
        cores = [x.core if isinstance(x, ManyAxes) else x for x in args]
        return ManyAxes(methods[name](*cores, **kwargs), shapes.pop())

    return apply


def _reducing(name: str) -> Callable[..., Any]:
    def reduce(input: Any, dim: Any = None, keepdim: bool = False, **kwargs: Any) -> Any:
        sizes = list(enumerate(input.shape))
        axes = list(range(input.ndim)) if dim is None else axes_of(dim, input.ndim)
        kept = [axis for axis, _ in sizes if axis not in axes]
        lengths = [product(input.shape[axis] for axis in part) for part in (kept, axes)]
        reduced = methods[name](input.permute(*kept, *axes).reshape(lengths), 1, **kwargs)
        shape = [size if axis in kept else 1 for axis, size in sizes if keepdim or axis in kept]
        return methods["reshape"](reduced, shape)

    return reduce


def _transpose(input: Any, dim0: int, dim1: int) -> Any:
    axes = list(range(input.ndim))
    axes[dim0], axes[dim1] = axes[dim1], axes[dim0]
    return input.permute(axes)


def _index(self: Any, index: Any) -> Any:
    """One axis at a time, from the last, with the axes on either side of it merged."""
    items = list(index) if isinstance(index, tuple) else [index]
    if not all(item is Ellipsis or type(item) in (int, slice) for item in items):
        ManyAxes.refuse("this index")
    if Ellipsis in items:
        place = items.index(Ellipsis)
        items[place : place + 1] = [slice(None)] * (self.ndim - len(items) + 1)
    result, shape = self, list(self.shape)
    for axis, item in reversed(list(enumerate(items))):
        if item != slice(None):
            around = (product(shape[:axis]), shape[axis], product(shape[axis + 1 :]))
            result = methods["reshape"](result, around)[:, item]
            shape[axis : axis + 1] = B.shape(result)[1:-1]
    return methods["reshape"](result, shape)


ManyAxes.rules["__getitem__"] = _index
ManyAxes.rules.update(dict.fromkeys(("transpose", "swapaxes", "swapdims"), _transpose))
ManyAxes.rules.update({name: _reducing(name) for name in ("sum", "mean", "amax", "amin")})
ManyAxes.rules.update({name: _rearranging(name) for name in _REARRANGING.split()})
ManyAxes.rules.update({name: _of_elements(name) for name in _OF_ELEMENTS.split()})
