"""Views, and writes through them.

The targets either copy where PyTorch makes a view, or share memory and then lose the gradient of
a write. So each view is recorded here with PyTorch's strides, and every in-place operation ends
in `write`, which brings all of a storage's tensors up to date.
"""

import weakref
from typing import Any, Dict, List, Optional, Sequence, Tuple

from .. import _backend as B
from . import dtypes, layouts
from .arguments import broadcast, count_of
from .errors import refuse
from .layouts import Strides
from .promotion import cast
from .retention import rebind


class Storage:
    """The live tensors that PyTorch would keep in one block of `size` elements."""

    __slots__ = ("size", "members", "prune_at")

    def __init__(self, size: int) -> None:
        self.size = size
        self.members: List[Any] = []
        self.prune_at = 32

    def add(self, x: B.Tensor) -> None:
        if len(self.members) >= self.prune_at:
            self.prune_at = 2 * len(self.alive()) + 32
        self.members.append(weakref.ref(x))

    def alive(self) -> List[B.Tensor]:
        found = {id(x): x for x in (member() for member in self.members) if x is not None}
        tensors = [x for x in found.values() if x._alias is not None and x._alias.storage is self]
        self.members = [weakref.ref(x) for x in tensors]
        return tensors


class Alias:
    """One tensor's place in a storage.

    `base` is the tensor whose gradient history it shares. It is None for the first tensor and
    for a detached one, which must not keep a graph alive.
    """

    __slots__ = ("storage", "strides", "offset", "base")

    def __init__(self, storage: Storage, strides: Strides, offset: int, base: Any) -> None:
        self.storage, self.strides, self.offset, self.base = storage, strides, offset, base

    def __reduce__(self) -> Any:
        return type(None), ()  # A copied or pickled tensor aliases nothing.


def _alias_of(x: B.Tensor) -> Alias:
    if x._alias is None:
        storage = Storage(count_of(x))
        storage.add(x)
        x._alias = Alias(storage, layouts.row_major(B.shape(x)), 0, None)
    return x._alias


def layout_of(x: B.Tensor) -> Tuple[Strides, int]:
    alias = x._alias
    return (layouts.row_major(B.shape(x)), 0) if alias is None else (alias.strides, alias.offset)


def is_contiguous(x: B.Tensor) -> bool:
    return x._alias is None or layouts.is_row_major(B.shape(x), x._alias.strides)


def record_view(view: B.Tensor, source: B.Tensor, strides: Strides, offset: int) -> B.Tensor:
    """Declare that `view`, which already has its values, lies so in `source`'s storage."""
    alias = _alias_of(source)
    view._alias = Alias(
        alias.storage, strides, offset, source if alias.base is None else alias.base
    )
    alias.storage.add(view)
    return view


def _join_detached(x: B.Tensor, source: B.Tensor) -> B.Tensor:
    alias = _alias_of(source)
    x._alias = Alias(alias.storage, alias.strides, alias.offset, None)
    alias.storage.add(x)
    return x


def detach(x: B.Tensor) -> B.Tensor:
    return _join_detached(B.detach(x), x)


def replace_data(x: B.Tensor, value: B.Tensor) -> None:
    """`x.data = value`."""
    if value is not x:
        B.replace_data(x, value)
        _join_detached(x, value)


def parameter_from(data: B.Tensor, requires_grad: bool, cls: type) -> B.Tensor:
    if not is_contiguous(data):
        return B.make_parameter(B.compact(data), requires_grad, cls)
    return _join_detached(B.make_parameter(data, requires_grad, cls), data)


def relayout(x: B.Tensor, view: B.Tensor) -> B.Tensor:
    """Turn `x` into a view of itself, as `squeeze_` and `t_` do."""
    if view is x:
        return x
    if B.requires_grad(x) and B.is_leaf(x):
        _check_writable(x)
        B.replace_data(x, view)
    else:
        rebind(x, view)
    x._alias = Alias(view._alias.storage, view._alias.strides, view._alias.offset, x._alias.base)
    return x


def _base_of(x: B.Tensor) -> B.Tensor:
    return x if x._alias is None or x._alias.base is None else x._alias.base


def _fills_storage(x: B.Tensor) -> bool:
    alias = x._alias
    if alias.base is not None and type(alias.storage.size) is not int:
        return False  # Traced sizes cannot be compared.
    return alias.offset == 0 and count_of(x) == alias.storage.size and is_contiguous(x)


def _positions(x: B.Tensor) -> B.Tensor:
    if any(type(step) is not int and size != 1 for size, step in zip(B.shape(x), x._alias.strides)):
        refuse("a write through a view", "only its first axis can be dynamic. Use torch.cat.")
    return layouts.positions(B.shape(x), x._alias.strides, x._alias.offset)


def _put(flat: B.Tensor, place: B.Tensor, value: B.Tensor) -> B.Tensor:
    """The storage `flat`, with `value` at the positions of the tensor `place`."""
    rows = B.reshape(value, (count_of(place),))
    return rows if _fills_storage(place) else B.put_rows(flat, _positions(place), rows)


def _read(flat: B.Tensor, place: B.Tensor) -> B.Tensor:
    chosen = flat if _fills_storage(place) else B.take(flat, 0, _positions(place))
    return B.reshape(chosen, B.shape(place))


def flat_storage(x: B.Tensor) -> B.Tensor:
    """`x`'s storage as a 1-D tensor. What lies outside its base reads as zero."""
    size = _alias_of(x).storage.size
    base = _base_of(x)
    if _fills_storage(base):
        return B.reshape(base, (size,))
    return _put(B.full((size,), 0, B.dtype(x)), base, base)


def _check_writable(x: B.Tensor) -> None:
    base = _base_of(x)
    if B.grad_enabled() and B.requires_grad(base) and B.is_leaf(base):
        what = "a leaf Variable" if base is x else "a view of a leaf Variable"
        raise RuntimeError(f"{what} that requires grad is being used in an in-place operation.")


def _update_aliases(x: B.Tensor, value: B.Tensor, others: List[B.Tensor], recorded: bool) -> None:
    """Bring `others` up to date with a write of `value` into `x`."""
    storages: Dict[int, B.Tensor] = {}
    updates = []
    for other in others:
        base = _base_of(other)
        same_history = recorded and base is _base_of(x)
        if id(base) not in storages:
            storages[id(base)] = _put(flat_storage(other), x, value)
        updates.append((other, _read(storages[id(base)], other), same_history))
    for other, update, same_history in updates:
        if same_history:
            rebind(other, update)
        elif recorded and not B.requires_grad(other) and not isinstance(other, B.ParameterClass):
            # Its old memory may be what a graph saved.
            B.rebind(other, B.clone(B.detach(update)))
        else:
            B.store(other, B.detach(update))


def can_be_fused(written: Sequence[Optional[B.Tensor]]) -> bool:
    """Whether these are float32, and a kernel that writes into them reaches all their aliases."""
    for x in written:
        if x is None or B.dtype(x) is not dtypes.float32 or not count_of(x):
            return False
        aliases = () if x._alias is None else x._alias.storage.alive()
        if not all(other is x or B.shares_memory(other, x) for other in aliases):
            return False
    return True


def is_recorded_write(x: B.Tensor, value: B.Tensor) -> bool:
    """Whether the write becomes part of the graph."""
    wanted = B.requires_grad(x) or (B.requires_grad(value) and dtypes.kind_of(x) >= dtypes.FLOATING)
    return (wanted and B.grad_enabled()) or B.is_traced(x)


def write(x: B.Tensor, value: B.Tensor, owned: bool = False) -> B.Tensor:
    """`x.copy_(value)`. With `owned`, nothing else refers to `value`, so `x` may become it."""
    if B.is_traced(value) and not B.is_traced(x):
        refuse("an in-place write", "its tensor was made before tracing began. Assign a new one.")
    fitted = broadcast(cast(value, B.dtype(x)), B.shape(x))
    recorded = is_recorded_write(x, fitted)
    if recorded:
        _check_writable(x)
        if B.requires_grad(x) and not B.requires_grad(fitted) and not B.is_traced(x):
            # As in PyTorch, `x` stays in the graph, and passes back zeros.
            fitted = B.where(B.full((), True, dtypes.bool_), fitted, x)
    others = [] if x._alias is None else [t for t in x._alias.storage.alive() if t is not x]
    if not recorded:
        others = [other for other in others if not B.shares_memory(other, x)]
    if fitted is value and not owned and (recorded or others or B.shares_memory(x, value)):
        fitted = B.clone(value)
    if others:
        _update_aliases(x, fitted, others, recorded)
    if recorded:
        rebind(x, fitted)
    else:
        B.store(x, fitted)
    return x


def write_result(x: B.Tensor, result: B.Tensor, *inputs: Optional[B.Tensor]) -> B.Tensor:
    """Finish an in-place operation on `x`, given its out-of-place `result` from `inputs`."""
    if result is x:
        return x
    if B.shape(result) != B.shape(x):
        raise RuntimeError(
            f"output with shape {list(B.shape(x))} doesn't match the broadcast shape "
            f"{list(B.shape(result))}"
        )
    if dtypes.kind_of(result) > dtypes.kind_of(x):
        names = [dtypes.traits(B.dtype(t)).name for t in (result, x)]
        raise RuntimeError(f"result type {names[0]} can't be cast to the output type {names[1]}")
    return write(x, result, result._alias is None and all(result is not t for t in inputs))


def is_same_view(x: B.Tensor, y: B.Tensor) -> bool:
    a, b = x._alias, y._alias
    if a is None or b is None or a.storage is not b.storage or _base_of(x) is not _base_of(y):
        return False
    return not B.is_traced(x) and (a.strides, a.offset, B.shape(x)) == (
        b.strides,
        b.offset,
        B.shape(y),
    )


def storage_id(x: B.Tensor) -> int:
    return id(_alias_of(x).storage)
