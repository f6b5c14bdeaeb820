"""A tensor with more axes than the target can have, as code that cuts video into patches makes.

It can be rearranged, and reshaped to fewer axes again. Computing with it is refused.
"""

from typing import Any, Callable, Dict, Sequence

from .. import _backend as B
from .._core import devices
from .._core.arguments import product
from .._core.modes import run_past_modes
from .._core.operations import methods
from .._core.results import Size
from .._core.stand_ins import StandIn

# These read only the shape, and end in `reshaped` or `permuted` of `reshaping.py`.
_REARRANGING = """
    reshape view flatten unflatten squeeze unsqueeze permute transpose swapaxes swapdims movedim
    moveaxis size dim numel
"""
_OF_ELEMENTS = "contiguous clone detach to float double half bfloat16 cpu cuda"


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
    return lambda x, *args, **kwargs: ManyAxes(methods[name](x.core, *args, **kwargs), x.shape)


ManyAxes.rules.update({name: _rearranging(name) for name in _REARRANGING.split()})
ManyAxes.rules.update({name: _of_elements(name) for name in _OF_ELEMENTS.split()})
