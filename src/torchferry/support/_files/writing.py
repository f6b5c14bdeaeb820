"""Writes files that `torch.load` reads, without PyTorch."""

import collections
import contextlib
import io
import os
import pickle
import secrets
import shutil
import struct
import types
import zipfile
from typing import Any, Dict, Iterator, NamedTuple, Optional, Tuple

from .reading import LEGACY_MAGIC, LEGACY_VERSION
from .records import DTYPES, Storage, StoredTensor, raw_dtype

_Python: Any = pickle._Pickler
_ALIGNMENT = 64  # What `torch.load(mmap=True)` expects of each tensor's data.


class Name(NamedTuple):
    """A class or function, to be imported by whoever loads the file."""

    module: str
    name: str


class Call(NamedTuple):
    """`function(*arguments)`; with no arguments at all, a bare instance of that class."""

    function: Name
    arguments: Optional[Tuple[Any, ...]]
    state: Any = None


@contextlib.contextmanager
def replacing(path: Any) -> Iterator[Any]:
    """A file that takes the place of `path` only once it is whole."""
    if os.path.exists(path) and not os.path.isfile(path):
        with open(path, "wb") as stream:  # A device or a pipe.
            yield stream
        return
    path = os.path.realpath(os.fsdecode(path))
    folder = os.path.dirname(path)
    if not os.path.isdir(folder):
        raise FileNotFoundError(f"Parent directory {folder} does not exist.")
    partial = os.path.join(folder, f".{secrets.token_hex(8)}.partial")
    try:
        with open(partial, "xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if os.path.exists(path):
            shutil.copymode(path, partial)
        os.replace(partial, path)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.remove(partial)


def tensor_call(stored: StoredTensor, requires_grad: bool = False) -> Call:
    hooks: Any = collections.OrderedDict()
    arguments = (stored.storage, stored.offset, stored.shape, stored.strides, requires_grad, hooks)
    if DTYPES[stored.dtype][0]:
        return Call(Name("torch._utils", "_rebuild_tensor_v2"), arguments)
    dtype = Name("torch", stored.dtype)
    return Call(Name("torch._utils", "_rebuild_tensor_v3"), (*arguments, dtype))


class Writer(_Python):
    """Python's pickler, in its pure form: the faster one imports each name that it writes."""

    write: Any
    memo: Any
    # MindSpore imports dill, which changes this table to write names that PyTorch refuses.
    dispatch = {
        **{kind: f for kind, f in _Python.dispatch.items() if f.__module__ == "pickle"},
        dict: _Python.save_dict,
        type: _Python.save_type,
        types.FunctionType: _Python.save_global,
    }

    def __init__(self, protocol: int = 2, as_zip: bool = True) -> None:
        self._pickled = io.BytesIO()
        super().__init__(self._pickled, protocol)
        self._protocol, self._as_zip = protocol, as_zip
        self._storages: Dict[int, Tuple[str, Storage]] = {}

    def translate(self, value: Any) -> Any:
        """A `Name` or `Call` to write in place of `value`, or None."""
        return tensor_call(value) if isinstance(value, StoredTensor) else None

    def persistent_id(self, value: Any) -> Any:
        if not isinstance(value, Storage):
            return None
        key, _ = self._storages.setdefault(id(value), (str(len(self._storages)), value))
        typed = DTYPES[value.dtype][0]
        kind = Name("torch", typed) if typed else Name("torch.storage", "UntypedStorage")
        identity = ("storage", kind, key, value.location, self._count(value))
        return identity if self._as_zip else (*identity, None)

    def _count(self, storage: Storage) -> int:
        return storage.size // (
            raw_dtype(storage.dtype).itemsize if DTYPES[storage.dtype][0] else 1
        )

    def save(self, value: Any, save_persistent_id: bool = True) -> None:
        pickler: Any = super()
        form = None if id(value) in self.memo else self.translate(value)
        form = value if form is None else form
        if isinstance(form, Name):
            self.write(pickle.GLOBAL + f"{form.module}\n{form.name}\n".encode())
        elif isinstance(form, Call):
            self.save(form.function)
            self.save(form.arguments or ())
            self.write(pickle.NEWOBJ if form.arguments is None else pickle.REDUCE)
            pickler.memoize(value)
            if form.state:
                self.save(form.state)
                self.write(pickle.BUILD)
        else:
            pickler.save(value, save_persistent_id)

    def write_checkpoint(self, value: Any, file: Any) -> None:
        self.dump(value)
        (self._write_zip if self._as_zip else self._write_legacy)(file)

    def _write_zip(self, file: Any) -> None:
        with zipfile.ZipFile(file, "w") as archive:
            _add(archive, "data.pkl", self._pickled.getvalue())
            _add(archive, "byteorder", b"little")
            for key, storage in self._storages.values():
                _add(archive, f"data/{key}", storage.read(0, storage.size).data)
            _add(archive, "version", b"3\n")

    def _write_legacy(self, file: Any) -> None:
        sizes = {"short": 2, "int": 4, "long": 4}
        machine = {"protocol_version": LEGACY_VERSION, "little_endian": True, "type_sizes": sizes}
        for header in (LEGACY_MAGIC, LEGACY_VERSION, machine):
            pickle.dump(header, file, self._protocol)
        file.write(self._pickled.getvalue())
        pickle.dump([key for key, _ in self._storages.values()], file, self._protocol)
        for _, storage in self._storages.values():
            file.write(struct.pack("<q", self._count(storage)))
            file.write(storage.read(0, storage.size).data)


def _add(archive: Any, name: str, data: Any) -> None:
    entry = zipfile.ZipInfo(f"archive/{name}")
    large = len(data) > 2**30
    header = 30 + len(entry.filename) + 4 + 20 * large
    padding = -(archive.start_dir + header) % _ALIGNMENT
    entry.extra = b"FB" + struct.pack("<H", padding) + b"Z" * padding
    with archive.open(entry, "w", force_zip64=large) as stream:
        stream.write(data)
