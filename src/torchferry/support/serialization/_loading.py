"""Builds the target's tensors and the port's objects from a PyTorch file, for `load`."""

import enum
import functools
import importlib
import os
import sys
import types
from importlib.machinery import PathFinder
from typing import Any, Dict, Optional

from .. import _backend as B
from .._core import devices, dtypes, views
from .._core.arguments import is_tensor
from .._core.promotion import cast
from .._core.results import Size
from .._files.allowed import Allowed, Builder, set_attributes
from .._files.records import CheckpointError, StoredTensor
from .._ops.reshaping import reshape
from .._ops.slicing import as_strided, narrow
from ..locate import project_folders
from ..nn.modules.module import Module
from ..nn.parameter import Parameter
from ..sparse.coordinates import from_parts
from ._saving import MODULE_TABLES, NAMESPACES, ROOT

trusted: Dict[Any, str] = {}  # What `add_safe_globals` was given, and its name in files.


def _restore(target: Any, state: Any) -> None:
    if isinstance(target, Module):
        Module.__init__(target)
        state = dict(state)
        for table in MODULE_TABLES:
            getattr(target, table).update(state.pop(table, ()))
        for table in MODULE_TABLES[:3]:
            for name, member in list(vars(target)[table].items()):
                target._register(table, name, member)
        target.training = state.pop("training", True)
    if hasattr(target, "__setstate__"):
        target.__setstate__(state)
    else:
        set_attributes(target, state)


def _as_data(value: Any) -> Optional[Allowed]:
    """A function may be held and not called. An instance is filled in, without its constructor."""
    if isinstance(value, enum.EnumMeta):
        return Allowed(value, call=lambda member: value(member))
    if not isinstance(value, type):
        return Allowed(value) if isinstance(value, types.FunctionType) else None
    if issubclass(value, tuple):
        return Allowed(value, new=lambda *fields: tuple.__new__(value, fields))
    kind: Any = value

    def bare() -> Any:
        return kind.__new__(kind)

    return Allowed(value, bare if issubclass(value, dict) else None, bare, _restore)


def _is_in_project(path: Optional[str]) -> bool:
    path = os.path.realpath(path or os.sep) + os.sep
    return any(
        path.startswith(project + os.sep) and "-packages" not in path[len(project) :]
        for project in project_folders()
    )


def _from_project(module: str, name: str) -> Any:
    """What the ported project itself defines. No other module is imported or searched."""
    top = module.partition(".")[0]
    if top != "__main__":
        spec = getattr(sys.modules.get(top), "__spec__", None) or PathFinder.find_spec(top)
        places = [] if spec is None else spec.submodule_search_locations or [spec.origin]
        if top == ROOT or not places or not all(map(_is_in_project, places)):
            return None
    found: Any = importlib.import_module(module)
    for part in name.split("."):
        found = vars(found).get(part) if hasattr(found, "__dict__") else None
    return found if getattr(found, "__module__", None) == module else None


def _from_port(module: str, name: str) -> Any:
    """PyTorch names a class by the file that defines it, where the port has only the namespace."""
    for namespace in sorted(NAMESPACES, key=len, reverse=True):
        if f"{module}.".startswith(f"torch{namespace}."):
            wanted = ".nn.functional" if module == "torch._C._nn" else namespace
            found = vars(importlib.import_module(ROOT + wanted)).get(name)
            is_ours = getattr(found, "__module__", "").startswith(ROOT + ".")
            return found if is_ours and (namespace or not isinstance(found, type)) else None
    return None


def _sparse_layout(name: Any) -> Any:
    if name != "torch.sparse_coo":
        raise CheckpointError("a sparse tensor is compressed. Save `x.to_sparse_coo()` instead.")
    return name


def _sparse_tensor(layout: Any, parts: Any) -> Any:
    """Whether it is coalesced was not saved before PyTorch 2.1."""
    positions, entries, size, *merged = parts
    if not (is_tensor(positions) and is_tensor(entries)):
        raise CheckpointError("a sparse tensor has no indices or values")
    return from_parts(positions, entries, size, any(merged))


_SPARSE = {
    "torch.serialization._get_layout": Allowed(object(), _sparse_layout),
    "torch._utils._rebuild_sparse_tensor": Allowed(object(), _sparse_tensor),
}


class PortBuilder(Builder):
    def __init__(self, map_location: Any, weights_only: Optional[bool]) -> None:
        super().__init__()
        self._map_location, self._objects = map_location, weights_only is False
        self._owners: Dict[Any, B.Tensor] = {}
        self.advice = "If you trust it, list that in torch.serialization.add_safe_globals."
        if not self._objects:
            self.advice += " Layers and this project's own classes load with weights_only=False."

    def _placed(self, x: B.Tensor, saved_on: str) -> B.Tensor:
        where = self._map_location
        if isinstance(where, dict):
            where = {str(old): new for old, new in where.items()}.get(saved_on)
        elif callable(where):
            moved = where(devices.place(x, "cpu"), saved_on)
            if moved is not None:
                return moved
            where = None
        return devices.place(x, saved_on if where is None else where)

    def _read(self, stored: StoredTensor) -> B.Tensor:
        x = cast(B.from_numpy(stored.values()), dtypes.checked(dtypes.named(stored.dtype)))
        return self._placed(x, stored.storage.location)

    def tensor(self, stored: StoredTensor, requires_grad: bool) -> B.Tensor:
        x = self._sharing(stored) if stored.size else self._read(stored)
        if requires_grad:
            B.set_requires_grad(x, True)
        return x

    def _sharing(self, stored: StoredTensor) -> B.Tensor:
        """Tensors that were saved from one storage are aliases again."""
        key, count = (stored.storage, stored.dtype), stored.storage.size // stored.itemsize
        fills = stored.size == stored.storage.size and stored.is_row_major()
        if key not in self._owners:
            flat = StoredTensor(stored.storage, stored.dtype, 0, [count], [1])
            self._owners[key] = self._read(stored if fills else flat)
            if fills:
                return self._owners[key]
        block = reshape(views.detach(self._owners[key]), [count])
        if not stored.is_row_major():
            return views.detach(as_strided(block, stored.shape, stored.strides, stored.offset))
        part = narrow(block, 0, stored.offset, stored.size // stored.itemsize)
        return views.detach(reshape(part, stored.shape))

    def parameter(self, data: Any, requires_grad: bool) -> B.Tensor:
        return Parameter(data, requires_grad)

    def with_attributes(self, tensor: Any, attributes: Dict[str, Any]) -> B.Tensor:
        for name, value in attributes.items():
            if not hasattr(tensor, name):
                setattr(tensor, name, value)
        return tensor

    def dtype(self, name: str) -> Any:
        return dtypes.named(name)

    def size(self, sizes: Any) -> Size:
        return Size(sizes)

    def device(self, kind: str, index: Optional[int] = None) -> Any:
        return devices.device(kind, index)

    def other(self, module: str, name: str) -> Optional[Allowed]:
        if f"{module}.{name}" in _SPARSE:
            return _SPARSE[f"{module}.{name}"]
        for value, known_as in trusted.items():
            if known_as == f"{module}.{name}":
                return Allowed(value, value, functools.partial(value.__new__, value), _restore)
        found = _from_port(module, name)
        if found is not None:
            return _as_data(found) if self._objects or found in trusted else None
        return _as_data(_from_project(module, name)) if self._objects else None
