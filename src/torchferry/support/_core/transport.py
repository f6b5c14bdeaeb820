"""Pickles for another process of the same program. The targets' own lose dtypes, or the type."""

import io
import pickle
from typing import Any

from .. import _backend as B
from . import dtypes
from .promotion import cast


class _Pickler(pickle.Pickler):
    def persistent_id(self, value: Any) -> Any:
        if isinstance(value, B.TENSOR_TYPES):
            if type(value) not in B.TENSOR_TYPES and not isinstance(value, B.ParameterClass):
                return None  # A subclass pickles as its class, its attributes and a plain tensor.
            return dtypes.traits(B.dtype(value)).name, B.to_numpy(value), B.requires_grad(value)
        return (dtypes.traits(value).name,) if isinstance(value, B.DTypeClass) else None


class _Unpickler(pickle.Unpickler):
    def persistent_load(self, identity: Any) -> Any:
        dtype = dtypes.named(identity[0])
        if len(identity) == 1:
            return dtype
        x = cast(B.from_numpy(identity[1]), dtype)
        if identity[2]:
            B.set_requires_grad(x, True)
        return x


def pack(value: Any) -> bytes:
    stream = io.BytesIO()
    _Pickler(stream, 4).dump(value)
    return stream.getvalue()


def unpack(data: bytes) -> Any:
    return _Unpickler(io.BytesIO(data)).load()
