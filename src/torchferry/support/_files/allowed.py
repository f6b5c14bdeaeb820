"""The names that a checkpoint may use. Each is rebuilt by a function that checks its input."""

import argparse
import collections
import pathlib
import re
import types
from typing import Any, Callable, Dict, NamedTuple, Optional

import numpy as np

from .machine import Allowed, checked_key
from .records import DTYPES, CheckpointError, StoredTensor, element_count, is_count


class StorageClass(NamedTuple):
    dtype: str


def _expect(value: Any, *kinds: type) -> Any:
    if not isinstance(value, kinds):
        raise CheckpointError(
            f"it has a {type(value).__name__} where a {kinds[0].__name__} belongs"
        )
    return value


def set_attributes(target: Any, state: Any) -> None:
    """Pickle's own way to restore an object. A pair is its `__dict__` and its slots."""
    attributes, slots = state if isinstance(state, tuple) else (state, None)
    if attributes:
        vars(target).update(_expect(attributes, dict))
    for name, value in _expect(slots or {}, dict).items():
        setattr(target, name, value)


def _set_plain_attributes(target: Any, state: Any) -> None:
    """None may hide a method."""
    state = _expect(state, dict)
    vars(target).update({k: v for k, v in state.items() if not hasattr(type(target), k)})


def _pairs(items: Any) -> Any:
    pairs = items.items() if isinstance(items, dict) else _expect(items, list, tuple)
    return [(checked_key(key), value) for key, value in pairs]


def _members(items: Any) -> Any:
    return map(checked_key, _expect(items, list, tuple))


def _bytes(data: Any = b"", encoding: str = "latin1") -> bytes:
    if encoding not in ("latin1", "latin-1"):
        raise CheckpointError("it asks for a text codec")
    return data.encode("latin-1") if isinstance(data, str) else _expect(data, bytes)


def _default_dict(factory: Any = None) -> Any:
    if factory is not None and not any(factory is kind for kind in (dict, list, set, int, float)):
        raise CheckpointError("a defaultdict in it would run code")
    return collections.defaultdict(factory)


def _numpy_dtype(code: Any, *_: Any) -> np.dtype:
    if not re.fullmatch(r"[biufcOSU]\d{0,6}", _expect(code, str)):
        raise CheckpointError(f"it holds a NumPy array of type {code[:20]!r}, which is not read")
    return np.dtype("O" if code[0] == "O" else code, False, True)


def _set_byte_order(dtype: Any, state: Any) -> None:
    """The rest of the state could pass bytes off as pointers."""
    dtype.__setstate__((3, _expect(state[1], str), *dtype.__reduce__()[2][2:]))


def _fill_array(array: Any, state: Any) -> None:
    shape, dtype, by_columns, data = state[-4:]
    if len(_expect(shape, tuple)) > 32 or not all(map(is_count, shape)):
        raise CheckpointError("a NumPy array has an impossible shape")
    data = _expect(data, list) if _expect(dtype, np.dtype).hasobject else _bytes(data)
    if len(data) != element_count(shape) * (1 if dtype.hasobject else dtype.itemsize or 1):
        raise CheckpointError("a NumPy array does not match its data")
    array.__setstate__((1, shape, dtype, bool(by_columns), data))


def _array_from_buffer(data: Any, dtype: Any, shape: Any, order: Any) -> np.ndarray:
    flat = np.frombuffer(_expect(data, bytes, bytearray), _expect(dtype, np.dtype))
    return flat.reshape(shape, order=order).copy()


def _numpy_scalar(dtype: Any, data: Any) -> Any:
    return np.frombuffer(_bytes(data), _expect(dtype, np.dtype), 1)[0]


def _path(*parts: Any) -> pathlib.Path:
    return pathlib.Path(*[_expect(part, str) for part in parts])


def _function(call: Callable[..., Any], restore: Any = None) -> Allowed:
    """The file gets a token, and never the function itself."""
    return Allowed(object(), call, restore=restore)


_STANDARD: Dict[str, Allowed] = {
    **{f"builtins.{kind.__name__}": Allowed(kind) for kind in (dict, list, int, float, str, bool)},
    "builtins.long": Allowed(int),
    "builtins.set": Allowed(set, lambda items=(): set(_members(items))),
    "builtins.frozenset": _function(lambda items=(): frozenset(_members(items))),
    "builtins.bytes": _function(_bytes),
    "builtins.bytearray": _function(lambda *args: bytearray(_bytes(*args))),
    "builtins.complex": _function(lambda *parts: complex(*[_expect(p, float) for p in parts])),
    "builtins.slice": _function(slice),
    "_codecs.encode": _function(_bytes),
    "collections.OrderedDict": _function(
        lambda items=(): collections.OrderedDict(_pairs(items)), _set_plain_attributes
    ),
    "collections.Counter": _function(lambda items=(): collections.Counter(dict(_pairs(items)))),
    "collections.defaultdict": _function(_default_dict),
    "collections.deque": _function(
        lambda items=(), limit=None: collections.deque(_expect(items, tuple, list), limit)
    ),
    "argparse.Namespace": Allowed(
        argparse.Namespace, new=lambda: argparse.Namespace(), restore=_set_plain_attributes
    ),
    "types.SimpleNamespace": _function(lambda: types.SimpleNamespace(), _set_plain_attributes),
    **{
        f"{module}.{name}": _function(_path)
        for module in ("pathlib", "pathlib._local")
        for name in ("Path", "PosixPath", "WindowsPath")
    },
    "numpy.ndarray": Allowed(np.ndarray),
    "numpy.dtype": _function(_numpy_dtype, _set_byte_order),
    **{
        f"numpy.{core}.{name}": allowed
        for core in ("core", "_core")
        for name, allowed in {
            "multiarray._reconstruct": _function(lambda *_: np.empty(0, "b"), _fill_array),
            "multiarray.scalar": _function(_numpy_scalar),
            "numeric._frombuffer": _function(_array_from_buffer),
        }.items()
    },
    "torch.Tensor": Allowed(object()),
    "torch.nn.parameter.Parameter": Allowed(object()),
    "torch.storage.UntypedStorage": Allowed(StorageClass("uint8")),
    **{
        f"{module}.{storage}": Allowed(StorageClass(dtype))
        for module in ("torch", "torch.cuda")
        for dtype, (storage, _) in DTYPES.items()
        if storage
    },
}


class Builder:
    """Decides what PyTorch's objects become. This one leaves tensors in the file."""

    advice = "Load it in PyTorch if you trust it, and save its state_dict() alone."
    skips = False  # Whether what is not plain data becomes `Skipped`, or else raises.

    def __init__(self) -> None:
        self._dtypes: Dict[str, Any] = {}
        self._rebuilders = {
            "torch._utils._rebuild_tensor": _function(self._typed_tensor),
            "torch._utils._rebuild_tensor_v2": _function(self._typed_tensor),
            "torch._utils._rebuild_tensor_v3": _function(self._untyped_tensor),
            "torch._utils._rebuild_parameter": _function(self._parameter),
            "torch._utils._rebuild_parameter_with_state": _function(self._parameter),
            "torch._tensor._rebuild_from_type_v2": _function(self._tensor_with_attributes),
            "torch.Size": _function(lambda sizes: self.size([_expect(n, int) for n in sizes])),
            "torch.device": _function(lambda kind, *index: self.device(_expect(kind, str), *index)),
        }

    def tensor(self, stored: StoredTensor, requires_grad: bool) -> Any:
        return stored

    def parameter(self, data: Any, requires_grad: bool) -> Any:
        return data

    def with_attributes(self, tensor: Any, attributes: Dict[str, Any]) -> Any:
        return tensor

    def dtype(self, name: str) -> Any:
        return name

    def size(self, sizes: Any) -> Any:
        return tuple(sizes)

    def device(self, kind: str, index: Optional[int] = None) -> Any:
        return kind

    def other(self, module: str, name: str) -> Optional[Allowed]:
        return None

    def find(self, module: str, name: str) -> Allowed:
        dotted = f"{module}.{name}"
        if module == "torch" and name in DTYPES:
            if name not in self._dtypes:
                self._dtypes[name] = self.dtype(name)
            return Allowed(self._dtypes[name])
        found = self._rebuilders.get(dotted) or _STANDARD.get(dotted) or self.other(module, name)
        if found is None:
            raise CheckpointError(
                f"it refers to {dotted[:200]!r}, which is not plain data, and loading a "
                f"checkpoint runs no code. {self.advice}"
            )
        return found

    def _typed_tensor(self, storage: Any, *layout: Any) -> Any:
        return self._tensor(storage, storage.dtype, *layout)

    def _untyped_tensor(self, storage: Any, *layout: Any) -> Any:
        name = next((name for name, dtype in self._dtypes.items() if dtype is layout[5]), None)
        if name is None:
            raise CheckpointError("a tensor has an unknown dtype")
        return self._tensor(storage, name, *layout[:5], *layout[6:])

    def _tensor(
        self,
        storage: Any,
        dtype: str,
        offset: int,
        shape: Any,
        strides: Any,
        requires_grad: bool = False,
        hooks: Any = None,
        pending: Any = None,
    ) -> Any:
        if pending and any(pending.values()):
            raise CheckpointError("a tensor is a lazy conjugate. Save `x.resolve_conj()` instead.")
        return self.tensor(StoredTensor(storage, dtype, offset, shape, strides), requires_grad)

    def _parameter(self, data: Any, requires_grad: bool, hooks: Any, state: Any = None) -> Any:
        return self.with_attributes(self.parameter(data, requires_grad), _expect(state or {}, dict))

    def _tensor_with_attributes(self, token: Any, kind: Any, arguments: Any, state: Any) -> Any:
        """The token stands for one of the first three rebuilders."""
        calls = [each.call for each in list(self._rebuilders.values())[:3] if each.value is token]
        return self.with_attributes(calls[0](*arguments), _expect(state, dict))  # type: ignore[misc]
