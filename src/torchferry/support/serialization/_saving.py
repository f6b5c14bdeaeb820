"""Puts the target's tensors and the port's objects in PyTorch's terms, for `save`."""

import importlib
import types
from collections import OrderedDict
from typing import Any, Dict, List, Optional

import numpy as np

from .. import _backend as B
from .._base.errors import refuse
from .._core import devices, dtypes, meta, views
from .._core.arguments import count_of, is_tensor
from .._core.results import Size
from .._files.records import Storage, StoredTensor, encode, raw_dtype
from .._files.writing import Call, Name, Writer, tensor_call
from ..nn.modules.module import Module
from ..sparse.coordinates import SparseTensor

ROOT = __name__.rsplit(".", 2)[0]
# Where the port's classes and functions are looked for, under the names that PyTorch has too.
NAMESPACES = (".nn.functional", ".nn", ".optim", ".optim.lr_scheduler", ".utils.data", ".amp", "")
MODULE_TABLES = ("_parameters", "_buffers", "_modules", "_non_persistent_buffers_set")
# PyTorch expects these of any module that it loads, and adds the newer tables itself.
_MODULE_HOOKS = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks")


def _bytes_of(members: List[B.Tensor], count: int, name: str) -> np.ndarray:
    """The block that these tensors share. What none of them covers is zero."""
    block = None
    for x in members:
        raw = encode(B.to_numpy(x), name)
        strides, offset = views.layout_of(x)
        if raw.size == count and not offset and views.is_contiguous(x):
            block = np.ascontiguousarray(raw)
            break
        block = np.zeros(count, raw_dtype(name)) if block is None else block
        if raw.size:
            steps = [stride * raw.itemsize for stride in strides]
            np.lib.stride_tricks.as_strided(block[offset:], raw.shape, steps)[...] = raw
    return block.reshape(-1).view(np.uint8)  # type: ignore[union-attr]


def _pytorch_name(value: Any) -> Optional[Name]:
    name = value.__name__
    for namespace in NAMESPACES:
        if vars(importlib.import_module(ROOT + namespace)).get(name) is value:
            return Name("torch" + namespace, name)
    return None


class PortWriter(Writer):
    def __init__(self, protocol: int, as_zip: bool) -> None:
        super().__init__(protocol, as_zip)
        self._blocks: Dict[Any, Any] = {}
        self._module_basics: Any = None

    def translate(self, value: Any) -> Any:
        if is_tensor(value):
            return self._tensor(value)
        if isinstance(value, SparseTensor):
            layout = Call(Name("torch.serialization", "_get_layout"), ("torch.sparse_coo",))
            parts = (value._indices(), value._values(), value.shape, value.is_coalesced())
            return Call(Name("torch._utils", "_rebuild_sparse_tensor"), (layout, parts))
        if isinstance(value, B.DTypeClass):
            return Name("torch", dtypes.traits(value).name)
        if isinstance(value, Size):
            return Call(Name("torch", "Size"), (tuple(value),))
        if isinstance(value, devices.device):
            index = () if value.index is None else (value.index,)
            return Call(Name("torch", "device"), (value.type, *index))
        if isinstance(value, Module):
            return Call(type(value), None, self._module_state(value))  # type: ignore[arg-type]
        if isinstance(value, (type, types.FunctionType)):
            return _pytorch_name(value) if value.__module__.startswith(ROOT + ".") else None
        return None

    def _tensor(self, x: B.Tensor) -> Call:
        if meta.is_meta(x):
            refuse(
                "torch.save", "a meta tensor has no values. Call to_empty() or load weights first."
            )
        name = dtypes.traits(B.dtype(x)).name
        shared = None if x._alias is None else x._alias.storage
        key = (id(x if shared is None else shared), name)
        if key not in self._blocks:
            members: List[B.Tensor] = []
            count = count_of(x) if shared is None else shared.size
            size, place = count * raw_dtype(name).itemsize, str(devices.device_of(x))
            storage = Storage(name, size, lambda *_: _bytes_of(members, count, name), place)
            self._blocks[key] = storage, members
        storage, members = self._blocks[key]
        members.append(x)
        strides, offset = views.layout_of(x)
        stored = StoredTensor(storage, name, offset, B.shape(x), strides)
        if not isinstance(x, B.ParameterClass):
            return tensor_call(stored, B.requires_grad(x))
        arguments: Any = (tensor_call(stored), B.requires_grad(x), OrderedDict())
        return Call(Name("torch._utils", "_rebuild_parameter"), arguments)

    def _module_state(self, module: Module) -> Dict[str, Any]:
        """Without what the target's layer class keeps for itself."""
        self._module_basics = self._module_basics or set(vars(Module()))
        state = {k: v for k, v in module.__getstate__().items() if k not in self._module_basics}
        for table in (*MODULE_TABLES[:3], *_MODULE_HOOKS):
            state[table] = OrderedDict(getattr(module, table))
        state.update({k: v for k, v in vars(module).items() if "_hooks" in k and v})
        hidden = set(module._non_persistent_buffers_set)
        return {**state, "training": module.training, "_non_persistent_buffers_set": hidden}
