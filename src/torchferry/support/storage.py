"""The block of memory behind a tensor, and tensors made from bytes.

A storage tells its size and which tensors share it, and can be read. Its address is not real.
"""

from typing import Any, Iterator, List

import numpy as np

from . import _backend as B
from ._base.errors import refuse
from ._core import aliases, devices, dtypes, views
from ._ops.creation import _finish
from ._tensor import shapes


def frombuffer(
    buffer: Any, *, dtype: Any, count: int = -1, offset: int = 0, requires_grad: bool = False
) -> B.Tensor:
    """Shares a writable buffer's memory where `from_numpy` would."""
    name, _, bits = dtypes.traits(dtype)
    if not count or not memoryview(buffer).nbytes:
        raise ValueError("both buffer length and count must not be 0")
    in_numpy = dtypes.to_numpy(dtype).name == name
    array = np.frombuffer(buffer, name if in_numpy else f"int{bits}", count, offset)
    x = B.from_numpy(np.require(array, requirements=["A", "W"]), True)
    return _finish(x if in_numpy else shapes.view(x, dtype), None, requires_grad)


class TypedStorage:
    dtype: Any = dtypes.uint8

    def __init__(self, data: Any = 0) -> None:
        array = np.zeros(data) if isinstance(data, int) else np.array(data)
        self._tensor = B.from_numpy(array.astype(dtypes.to_numpy(self.dtype)))

    @classmethod
    def _of(cls, x: B.Tensor, dtype: B.DType) -> Any:
        storage = cls.__new__(cls)
        storage._tensor, storage.dtype = x, dtype
        return storage

    @classmethod
    def from_buffer(cls, buffer: Any, byte_order: str = "native", *, dtype: Any = None) -> Any:
        order: Any = {"native": "=", "little": "<", "big": ">"}[byte_order]
        own = dtypes.to_numpy(cls.dtype if dtype is None else dtype)
        array = np.frombuffer(buffer, own.newbyteorder(order)).astype(own)
        return cls._of(B.from_numpy(array), cls.dtype)

    _from_buffer = from_buffer

    @property
    def device(self) -> devices.device:
        return devices.device_of(self._tensor)

    def data_ptr(self) -> int:
        x = self._tensor
        return shapes.data_ptr(x) - shapes.storage_offset(x) * shapes.element_size(x)

    @property
    def _cdata(self) -> int:
        return self.data_ptr()

    def nbytes(self) -> int:
        return aliases.alias_of(self._tensor).storage.size * shapes.element_size(self._tensor)

    def element_size(self) -> int:
        return dtypes.traits(self.dtype).bits // 8

    def size(self) -> int:
        return self.nbytes() // self.element_size()

    __len__ = size

    def untyped(self) -> "UntypedStorage":
        return UntypedStorage._of(self._tensor, dtypes.uint8)

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        flat = shapes.view(B.detach(views.flat_storage(self._tensor)), self.dtype)
        return np.array(B.to_numpy(flat), dtype)

    def tolist(self) -> List[Any]:
        return self.__array__().tolist()

    def __iter__(self) -> Iterator[Any]:
        return iter(self.tolist())

    def __getitem__(self, index: int) -> Any:
        return self.__array__()[index].item()

    def _write(self, *args: Any, **kwargs: Any) -> None:
        refuse("writing to a storage", "it can only be read. Write to one of its tensors.")

    __setitem__ = resize_ = copy_ = fill_ = share_memory_ = _write


class UntypedStorage(TypedStorage):
    pass


class ByteStorage(TypedStorage):
    pass


class FloatStorage(TypedStorage):
    dtype = dtypes.float32


def is_storage(obj: Any) -> bool:
    return isinstance(obj, TypedStorage)
