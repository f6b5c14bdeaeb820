"""safetensors reads in compiled code that imports PyTorch, and writes from a tensor's address."""

import json
import os
from typing import Any, Dict, List

import numpy as np

from ... import _backend as B
from ..._core import devices, dtypes
from ..._core.promotion import cast
from ..._files.records import DTYPES, decode, encode, raw_dtype

_PYTORCH = ("pt", "torch", "pytorch")
_DTYPE_NAMES = {short: name for name, (_, short) in DTYPES.items()}


class _Slice:
    def __init__(self, content: np.ndarray, entry: Dict[str, Any], device: Any) -> None:
        self._content, self._entry, self._device = content, entry, device

    def get_shape(self) -> List[int]:
        return list(self._entry["shape"])

    def get_dtype(self) -> str:
        return self._entry["dtype"]

    def __getitem__(self, index: Any) -> B.Tensor:
        name = _DTYPE_NAMES.get(self.get_dtype(), self.get_dtype())
        dtype = dtypes.checked(dtypes.named(name))
        start, stop = self._entry["data_offsets"]
        raw = self._content[start:stop].view(raw_dtype(name)).reshape(self.get_shape())
        values = decode(np.array(raw[index]), name)
        return devices.place(cast(B.from_numpy(values), dtype), self._device)


class _Reader:
    """`checked` is the library's own reader of the file, which has found its header sound."""

    def __init__(self, checked: Any, filename: Any, device: Any) -> None:
        self._checked, self._device = checked, device
        content = np.memmap(os.fspath(filename), np.uint8, "r")
        end = 8 + int.from_bytes(content[:8].tobytes(), "little")
        self._header, self._content = json.loads(content[8:end].tobytes()), content[end:]

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_checked"), name)

    def __enter__(self) -> "_Reader":
        return self

    def __exit__(self, *error: Any) -> None:
        self._checked.__exit__(*error)

    def get_slice(self, name: str) -> _Slice:
        self._checked.get_slice(name)  # Raises for a closed file or an unknown name.
        return _Slice(self._content, self._header[name], self._device)

    def get_tensor(self, name: str) -> B.Tensor:
        return self.get_slice(name)[...]

    def get_tensors(self) -> Dict[str, B.Tensor]:
        return {name: self.get_tensor(name) for name in self._checked.offset_keys()}


def _read_without_pytorch(safetensors: Any) -> None:
    compiled = safetensors.safe_open

    class safe_open(_Reader):
        def __new__(cls, filename: Any, framework: str, *args: Any, **options: Any) -> Any:
            if framework in _PYTORCH:
                return super().__new__(cls)
            return compiled(filename, framework, *args, **options)

        def __init__(self, filename: Any, framework: str, device: Any = "cpu", **options: Any):
            super().__init__(compiled(filename, "numpy", **options), filename, device or "cpu")

    safetensors.safe_open = safe_open


def _bytes_of(tensor: B.Tensor) -> np.ndarray:
    raw = encode(B.to_numpy(tensor), dtypes.traits(B.dtype(tensor)).name)
    return np.ascontiguousarray(raw).reshape(-1).view(np.uint8)


def _write_from_values(module: Any) -> None:
    # The first is the library's helper from release 0.8 on, and the second before that.
    module._to_ndarray = lambda tensor: (_bytes_of(tensor), tensor)
    module._tobytes = lambda tensor, name: _bytes_of(tensor).tobytes()


PATCHES = {"safetensors": _read_without_pytorch, "safetensors.torch": _write_from_values}
