"""Tensors as files hold them: a block of raw elements, and a place in it."""

import functools
import math
import pickle
from typing import Any, Callable, Sequence

import numpy as np


class CheckpointError(pickle.UnpicklingError, RuntimeError):
    """A file is damaged, or asks for more than data. PyTorch raises either base class."""


# A tensor may repeat elements (stride 0), which take no room in a file and do once read.
MAX_EXPANSION_BYTES = 2**28
MAX_RANK = 32
_SLACK_BYTES = 2**24

# PyTorch's name: its storage class, if it has one, and its name in safetensors.
DTYPES = {
    "bool": ("BoolStorage", "BOOL"),
    "uint8": ("ByteStorage", "U8"),
    "int8": ("CharStorage", "I8"),
    "int16": ("ShortStorage", "I16"),
    "int32": ("IntStorage", "I32"),
    "int64": ("LongStorage", "I64"),
    "uint16": (None, "U16"),
    "uint32": (None, "U32"),
    "uint64": (None, "U64"),
    "float8_e4m3fn": (None, "F8_E4M3"),
    "float8_e5m2": (None, "F8_E5M2"),
    "float8_e4m3fnuz": (None, "F8_E4M3FNUZ"),
    "float8_e5m2fnuz": (None, "F8_E5M2FNUZ"),
    "float8_e8m0fnu": (None, "F8_E8M0"),
    "float16": ("HalfStorage", "F16"),
    "bfloat16": ("BFloat16Storage", "BF16"),
    "float32": ("FloatStorage", "F32"),
    "float64": ("DoubleStorage", "F64"),
    "complex64": ("ComplexFloatStorage", "C64"),
    "complex128": ("ComplexDoubleStorage", None),
}
FLOAT8 = tuple(name for name in DTYPES if name.startswith("float8"))
NOT_IN_NUMPY = {"bfloat16": "<u2", **dict.fromkeys(FLOAT8, "u1")}


def raw_dtype(name: str) -> np.dtype:
    """Those that NumPy lacks are held as their bits."""
    return np.dtype(NOT_IN_NUMPY.get(name, name))


@functools.lru_cache(maxsize=None)
def _float8_values(name: str) -> np.ndarray:
    """The value of each bit pattern. The name counts the bits of exponent and mantissa."""
    codes = np.arange(256)
    if name == "float8_e8m0fnu":  # Powers of two, with no sign and no zero.
        return np.where(codes == 255, math.nan, np.ldexp(1.0, codes - 127)).astype(np.float32)
    digits, has_one_zero = int(name[len("float8_eXm")]), name.endswith("uz")
    bias = 2 ** (6 - digits) - 1 + has_one_zero
    exponent, mantissa = np.divmod(codes & 127, 2**digits)
    sizes = np.ldexp(mantissa / 2**digits + (exponent > 0), np.maximum(exponent, 1) - bias)
    if name == "float8_e5m2":
        sizes[exponent == 31] = [math.inf, *[math.nan] * 3] * 2
    else:
        sizes[[128] if has_one_zero else [127, 255]] = math.nan
    return np.where(codes < 128, sizes, -sizes).astype(np.float32)


def decode(raw: np.ndarray, name: str) -> np.ndarray:
    """Values from raw elements; float32 where NumPy lacks the dtype, which is exact."""
    if name == "bfloat16":
        wide = raw.astype(np.uint32)
        wide <<= 16
        return wide.view(np.float32)
    return np.asarray(_float8_values(name)[raw]) if name in NOT_IN_NUMPY else raw


def encode(values: np.ndarray, name: str) -> np.ndarray:
    """The reverse of `decode`, for the dtypes that a target has, and values that they can hold."""
    if name == "bfloat16":
        return np.asarray(values.view(np.uint32) >> 16).astype(np.uint16)
    if name not in NOT_IN_NUMPY:
        return values
    codes = np.searchsorted(_float8_values(name)[:128], np.abs(values))
    return np.asarray(codes | (np.signbit(values) << 7)).astype(np.uint8)


def is_count(value: Any) -> bool:
    return type(value) is int and 0 <= value < 2**62


def element_count(shape: Sequence[int]) -> int:
    return functools.reduce(lambda total, size: total * size, shape, 1)


def row_major(shape: Sequence[int]) -> Sequence[int]:
    return tuple(element_count([n or 1 for n in shape[axis + 1 :]]) for axis in range(len(shape)))


class Storage:
    """`read(start, size)` gives that range of its bytes, as a new uint8 array."""

    def __init__(
        self, dtype: str, size: int, read: Callable[[int, int], np.ndarray], location: str = "cpu"
    ) -> None:
        self.dtype, self.size, self.read, self.location = dtype, size, read, location


class StoredTensor:
    """Checked to lie within its storage. Nothing is read until it is asked for."""

    def __init__(self, storage: Storage, dtype: str, offset: int, shape: Any, strides: Any) -> None:
        if not (
            isinstance(storage, Storage)
            and len(shape) == len(strides) <= MAX_RANK
            and all(map(is_count, [offset, *shape, *strides]))
        ):
            raise CheckpointError("a tensor has an impossible shape")
        self.storage, self.dtype, self.offset = storage, dtype, offset
        self.shape, self.strides = tuple(shape), tuple(strides)
        self.itemsize = raw_dtype(dtype).itemsize
        self.size = element_count(shape) * self.itemsize
        if self.size and (offset + self._span()) * self.itemsize > storage.size:
            raise CheckpointError("a tensor reaches past the end of its data")
        if self.size > storage.size + MAX_EXPANSION_BYTES:
            raise CheckpointError(f"a tensor of shape {list(shape)} is far larger than its data")

    def _span(self) -> int:
        return 1 + sum((size - 1) * stride for size, stride in zip(self.shape, self.strides))

    def is_row_major(self) -> bool:
        steps = zip(self.shape, self.strides, row_major(self.shape))
        return all(size == 1 or stride == usual for size, stride, usual in steps)

    def _part(self, axis: int, start: int, stop: int) -> "StoredTensor":
        shape = (*self.shape[:axis], stop - start, *self.shape[axis + 1 :])
        offset = self.offset + start * self.strides[axis]
        return StoredTensor(self.storage, self.dtype, offset, shape, self.strides)

    def _read_into(self, result: np.ndarray) -> None:
        """In pieces, since a few elements may be spread over a huge storage."""
        if self._span() * self.itemsize <= _SLACK_BYTES:
            block = self.storage.read(self.offset * self.itemsize, self._span() * self.itemsize)
            steps = [s * self.itemsize * (n > 1) for n, s in zip(self.shape, self.strides)]
            result[...] = np.ndarray(self.shape, result.dtype, block.data, 0, steps)
            return
        reach = [(size - 1) * stride for size, stride in zip(self.shape, self.strides)]
        axis = reach.index(max(reach))
        middle = self.shape[axis] // 2
        for start, stop in ((0, middle), (middle, self.shape[axis])):
            place = (slice(None),) * axis + (slice(start, stop),)
            self._part(axis, start, stop)._read_into(result[place])

    def raw(self) -> np.ndarray:
        """A new row-major array."""
        if self.size and self.is_row_major():
            block = self.storage.read(self.offset * self.itemsize, self.size)
            return block.view(raw_dtype(self.dtype)).reshape(self.shape)
        result = np.empty(self.shape, raw_dtype(self.dtype))
        if self.size:
            self._read_into(result)
        return result

    def values(self) -> np.ndarray:
        return decode(self.raw(), self.dtype)
