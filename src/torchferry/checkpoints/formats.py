"""The formats that `weights` writes. Each holds one tensor in memory at a time."""

import json
import pickle
import struct
import zipfile
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from torchferry.checkpoints.shared import records, writing
from torchferry.checkpoints.state import Tensors
from torchferry.errors import TorchferryError

_MINDSPORE_DTYPES = {
    name: name.title().replace("Uint", "UInt").replace("Bfloat", "BFloat")
    for name in records.DTYPES
    if not name.startswith(("complex", "float8"))
}
_MINDSPORE_SLICE_BYTES = 2**29  # Protocol buffers cannot hold much more in one field.


def _bytes_of(array: np.ndarray) -> memoryview:
    return array.reshape(-1).view(np.uint8).data


def _write_safetensors(tensors: Tensors, file: BinaryIO) -> None:
    """The library's own writer needs every tensor in memory at once."""
    if "__metadata__" in tensors:
        raise TorchferryError("safetensors reserves the name '__metadata__'. Use another format.")
    # Wider dtypes go first, which aligns every tensor. MindSpore needs the header in this order.
    order = sorted(tensors, key=lambda name: -tensors[name].itemsize)
    header: dict[str, Any] = {"__metadata__": {"format": "pt"}}
    end = 0
    for name in order:
        tensor, start = tensors[name], end
        dtype, end = records.DTYPES[tensor.dtype][1], start + tensor.size
        header[name] = {"dtype": dtype, "shape": tensor.shape, "data_offsets": [start, end]}
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    file.write(struct.pack("<Q", len(text)) + text)
    for name in order:
        file.write(_bytes_of(tensors[name].raw()))


def _write_npz(tensors: Tensors, file: BinaryIO) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        for name, tensor in tensors.items():
            if "\0" in name:
                raise TorchferryError(f"a zip file cannot hold the name {name!r}")
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as entry:
                np.lib.format.write_array(entry, tensor.values(), allow_pickle=False)


class _ReadOnDemand(NamedTuple):
    """Pickles as a dict of arrays. Paddle holds bfloat16 as its bits, in uint16."""

    tensors: Tensors

    def __reduce__(self) -> Any:
        items = (
            (name, tensor.raw() if tensor.dtype == "bfloat16" else tensor.values())
            for name, tensor in self.tensors.items()
        )
        return OrderedDict, (), None, None, items


def _write_pdparams(tensors: Tensors, file: BinaryIO) -> None:
    pickler = pickle.Pickler(file, 4)
    pickler.fast = True  # The memo would keep every array alive.
    pickler.dump(_ReadOnDemand(tensors))


def _varint(value: int) -> bytes:
    low, rest = value & 127, value >> 7
    return bytes([low | 128]) + _varint(rest) if rest else bytes([low])


def _field(number: int, data: bytes, following: int = 0) -> bytes:
    """A protocol buffer's field, of which `following` more bytes are written later."""
    return bytes([number << 3 | 2]) + _varint(len(data) + following) + data


def _write_ckpt(tensors: Tensors, file: BinaryIO) -> None:
    """Checkpoint {1: [Value {1: name, 2: Tensor {1: [size], 2: dtype, 3: data}}]}."""
    for name, tensor in tensors.items():
        if tensor.shape == (0,):
            raise TorchferryError(
                f"MindSpore would read the empty {name!r} as a number. Use another format."
            )
        kept = tensor.dtype in _MINDSPORE_DTYPES
        data = _bytes_of(tensor.raw() if kept else tensor.values())
        described = b"".join(b"\x08" + _varint(size) for size in tensor.shape)
        described += _field(2, _MINDSPORE_DTYPES[tensor.dtype if kept else "float32"].encode())
        for start in range(0, len(data) or 1, _MINDSPORE_SLICE_BYTES):
            part = data[start : start + _MINDSPORE_SLICE_BYTES]
            inner = _field(2, described + _field(3, b"", len(part)), len(part))
            file.write(_field(1, _field(1, name.encode()) + inner, len(part)))
            file.write(part)


def _write_pytorch(tensors: Tensors, file: BinaryIO) -> None:
    def alone(tensor: records.StoredTensor) -> records.StoredTensor:
        def read(start: int, size: int) -> np.ndarray:
            return tensor.raw().reshape(-1).view(np.uint8)[start : start + size]

        storage = records.Storage(tensor.dtype, tensor.size, read)
        strides = records.row_major(tensor.shape)
        return records.StoredTensor(storage, tensor.dtype, 0, tensor.shape, strides)

    state = OrderedDict((name, alone(tensor)) for name, tensor in tensors.items())
    writing.Writer().write_checkpoint(state, file)


class Format(NamedTuple):
    write: Callable[[Tensors, BinaryIO], None]
    widened: tuple[str, ...] = ()  # Dtypes that it lacks, and that float32 holds exactly.
    lacking: tuple[str, ...] = ()


_FLOAT8 = records.FLOAT8
FORMATS = {
    ".safetensors": Format(_write_safetensors, lacking=("complex128",)),
    ".pdparams": Format(_write_pdparams, _FLOAT8, ("uint16", "uint32", "uint64")),
    ".ckpt": Format(_write_ckpt, _FLOAT8, ("complex64", "complex128")),
    ".npz": Format(_write_npz, ("bfloat16", *_FLOAT8)),
    **dict.fromkeys((".pt", ".pth"), Format(_write_pytorch)),
}
