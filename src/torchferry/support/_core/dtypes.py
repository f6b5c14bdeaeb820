"""Dtypes are the target's own objects. This file says what PyTorch knows of each."""

from typing import Any, Dict, NamedTuple, Optional

import numpy as np

from .. import _backend as B
from .._base.errors import unsupported

BOOLEAN, INTEGER, FLOATING, COMPLEX = range(4)


class Traits(NamedTuple):
    name: str
    kind: int
    bits: int


_TRAITS = [
    Traits("bool", BOOLEAN, 8),
    Traits("uint8", INTEGER, 8),
    Traits("int8", INTEGER, 8),
    Traits("int16", INTEGER, 16),
    Traits("int32", INTEGER, 32),
    Traits("int64", INTEGER, 64),
    Traits("float8_e4m3fn", FLOATING, 8),
    Traits("float8_e5m2", FLOATING, 8),
    Traits("float16", FLOATING, 16),
    Traits("bfloat16", FLOATING, 16),
    Traits("float32", FLOATING, 32),
    Traits("float64", FLOATING, 64),
    Traits("complex64", COMPLEX, 64),
    Traits("complex128", COMPLEX, 128),
]
# By identity: hashing or comparing a target's dtype costs as much as a small kernel.
_BY_ID: Dict[int, Traits] = {id(B.DTYPES[t.name]): t for t in _TRAITS if t.name in B.DTYPES}


def named(name: str) -> Any:
    if name in B.DTYPES:
        return B.DTYPES[name]
    return unsupported(f"torch.{name}", f"{B.NAME} has no such dtype. Use a wider one.")


bool_, uint8, int8, int16 = named("bool"), named("uint8"), named("int8"), named("int16")
int32, int64 = named("int32"), named("int64")
float16, bfloat16 = named("float16"), named("bfloat16")
float32, float64 = named("float32"), named("float64")
complex64, complex128 = named("complex64"), named("complex128")
_PYTHON_TYPES = {bool: bool_, int: int64, float: float64, complex: complex128}
_default = float32


def traits(dtype: Any) -> Traits:
    found = _BY_ID.get(id(dtype))
    return found if found is not None else _BY_ID[id(checked(dtype))]


def checked(dtype: Any) -> Any:
    """The one object that stands for `dtype`, so that dtypes compare with `is`."""
    if id(dtype) in _BY_ID:
        return dtype
    if isinstance(dtype, type):
        if dtype in _PYTHON_TYPES:
            return _PYTHON_TYPES[dtype]
        if hasattr(dtype, "_api"):
            dtype()  # A placeholder for a dtype that the target lacks; it says so.
    if isinstance(dtype, B.DTypeClass):
        for known in B.DTYPES.values():
            if known == dtype:
                return known
    raise TypeError(f"expected a dtype such as torch.float32, but got {dtype!r}")


def name_of(dtype: Any) -> Optional[str]:
    """PyTorch's name for one of the target's dtypes, if it has one."""
    return next((name for name, known in B.DTYPES.items() if known == dtype), None)


def default() -> Any:
    return _default


def set_default(dtype: Any) -> None:
    global _default
    if traits(dtype).kind != FLOATING:
        raise TypeError("only floating-point types are supported as the default type")
    _default = checked(dtype)


def or_default(dtype: Any) -> Any:
    return _default if dtype is None else checked(dtype)


def kind_of(x: B.Tensor) -> int:
    return traits(B.dtype(x)).kind


def complex_of(dtype: Any) -> Any:
    return complex128 if dtype is float64 or dtype is complex128 else complex64


def real_of(dtype: Any) -> Any:
    return float32 if dtype is complex64 else float64 if dtype is complex128 else dtype


def from_numpy(dtype: np.dtype) -> Any:
    if dtype.name not in B.DTYPES:
        raise TypeError(f"can't convert an array of type {dtype} to a tensor")
    return B.DTYPES[dtype.name]


def to_numpy(dtype: Any) -> np.dtype:
    """float32 for those that NumPy lacks."""
    name = traits(dtype).name
    return np.dtype("float32" if name.startswith(("bfloat", "float8")) else name)


# What PyTorch's dtypes can be asked, for a target to add to its own.
ATTRIBUTES = {
    "is_floating_point": lambda dtype: traits(dtype).kind == FLOATING,
    "is_complex": lambda dtype: traits(dtype).kind == COMPLEX,
    "is_signed": lambda dtype: traits(dtype).name not in ("bool", "uint8"),
    "itemsize": lambda dtype: traits(dtype).bits // 8,
}
