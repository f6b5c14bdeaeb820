"""Messages between torchferry and a worker: a line of JSON, then the bytes of its arrays.

Pickle will not do, because the two ends may have different versions of Python and NumPy.
"""

from __future__ import annotations

import json
from typing import IO, Any, Dict

import numpy as np

# Whatever an interpreter prints while it starts comes before this line.
GREETING = b"torchferry worker\n"

Message = Dict[str, Any]


class Array:
    """A tensor's values, under PyTorch's name for its dtype, which NumPy may lack.

    `values` has another shape than `shape` when it is a sketch of a large tensor.
    """

    def __init__(self, values: np.ndarray, dtype: str = "", shape: Any = None) -> None:
        self.values = values
        self.dtype = dtype or values.dtype.name
        self.shape = tuple(values.shape if shape is None else shape)

    @property
    def inexact(self) -> bool:
        return self.dtype.startswith(("float", "bfloat", "complex"))


def write(stream: IO[bytes], message: Message) -> None:
    payloads = []

    def describe(array: Array) -> Message:
        values = array.values
        payloads.append(values.tobytes())
        return {"$array": [values.dtype.str, values.shape, array.dtype, array.shape]}

    stream.write(json.dumps(message, default=describe).encode() + b"\n")
    stream.writelines(payloads)
    stream.flush()


def read(stream: IO[bytes]) -> Message:
    """The next message. Raises EOFError when the other end has gone."""

    def restore(entry: Message) -> Any:
        if "$array" not in entry:
            return entry
        stored, extent, dtype, shape = entry["$array"]
        size = int(np.prod(extent, dtype=np.int64)) * np.dtype(stored).itemsize
        payload = stream.read(size)
        if len(payload) < size:
            raise EOFError
        return Array(np.frombuffer(payload, stored).reshape(extent), dtype, shape)

    line = stream.readline()
    if not line.endswith(b"\n"):
        raise EOFError
    message: Message = json.loads(line, object_hook=restore)
    return message
