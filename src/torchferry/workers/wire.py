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

    `values` has another shape than `shape` when it is a sketch of a large tensor. `computed_in`
    is the coarsest floating-point dtype that went into the values, where that is known.
    """

    def __init__(
        self, values: Any, dtype: str = "", shape: Any = None, computed_in: str = ""
    ) -> None:
        self.values: np.ndarray = np.asarray(values)
        self.dtype = dtype or self.values.dtype.name
        self.shape = tuple(self.values.shape if shape is None else shape)
        self.computed_in = computed_in

    @property
    def inexact(self) -> bool:
        return self.dtype.startswith(("float", "bfloat", "complex"))

    def __eq__(self, other: object) -> bool:
        """Bit for bit, so that NaN equals itself."""
        return isinstance(other, Array) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def __repr__(self) -> str:
        return f"{self.dtype}[{','.join(map(str, self.shape))}]"

    def _identity(self) -> tuple[Any, ...]:
        return self.dtype, self.shape, self.values.dtype.name, self.values.tobytes()


def write(stream: IO[bytes], message: Message) -> None:
    """Takes JSON's values, complex numbers and arrays. An array that recurs is sent once."""
    numbers: dict[int, int] = {}
    payloads: list[bytes] = []

    def describe(value: Array | complex) -> Message:
        if isinstance(value, complex):
            return {"$complex": [value.real, value.imag]}
        if id(value) in numbers:
            return {"$again": numbers[id(value)]}
        numbers[id(value)] = len(payloads)
        values = value.values
        payloads.append(values.tobytes())
        details = [value.dtype, value.shape, value.computed_in]
        return {"$array": [values.dtype.str, values.shape, *details]}

    stream.write(json.dumps(message, default=describe).encode() + b"\n")
    stream.writelines(payloads)
    stream.flush()


def read(stream: IO[bytes]) -> Message:
    """The next message. Raises EOFError when the other end has gone."""
    arrays: list[Array] = []

    def restore(entry: Message) -> Any:
        if "$complex" in entry:
            return complex(*entry["$complex"])
        if "$again" in entry:
            return arrays[entry["$again"]]
        if "$array" not in entry:
            return entry
        stored, extent, *details = entry["$array"]
        size = int(np.prod(extent, dtype=np.int64)) * np.dtype(stored).itemsize
        payload = stream.read(size)
        if len(payload) < size:
            raise EOFError
        arrays.append(Array(np.frombuffer(payload, stored).reshape(extent), *details))
        return arrays[-1]

    line = stream.readline()
    if not line.endswith(b"\n"):
        raise EOFError
    message: Message = json.loads(line, object_hook=restore)
    return message
