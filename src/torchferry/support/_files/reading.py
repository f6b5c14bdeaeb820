"""The containers around a checkpoint's pickle: PyTorch's zip, its older stream, and safetensors."""

import collections
import contextlib
import functools
import io
import json
import os
import struct
import zipfile
import zlib
from typing import Any, Dict, Iterator, Optional

import numpy as np

from .allowed import Builder, StorageClass
from .machine import Allowed, Machine
from .records import DTYPES, CheckpointError, Storage, StoredTensor, is_count, raw_dtype, row_major

LEGACY_MAGIC = 0x1950A86A20F9469CFC6C
LEGACY_VERSION = 1001
_NEWEST_ZIP_VERSION = 10
_CHUNK = 2**22
_MAX_HEADER_BYTES = 10**8
# PyTorch never compresses, but people repack its files. Weights shrink far less than this.
_MAX_COMPRESSION = 100
_FROM_SAFETENSORS = {theirs: ours for ours, (_, theirs) in DTYPES.items() if theirs}


@contextlib.contextmanager
def _damage_reported() -> Iterator[None]:
    """Arbitrary bytes make the parsers raise nearly anything."""
    try:
        yield
    except (CheckpointError, NotImplementedError):
        raise
    except Exception as error:
        detail = f"{type(error).__name__}: {str(error)[:200]}"
        raise CheckpointError(f"it is damaged or cut short ({detail})") from error


class _Source:
    """A seekable file that never allocates more than it holds."""

    def __init__(self, file: Any) -> None:
        self.file, self.tell, self.start = file, file.tell, file.tell()
        file.seek(0, os.SEEK_END)
        self.size = file.tell()
        file.seek(self.start)

    def read(self, count: int) -> bytes:
        return self.file.read(min(count, self.size))

    def readline(self) -> bytes:
        return self.file.readline(2**16)

    def require(self, start: int, count: int) -> None:
        if not 0 <= start <= start + count <= self.size:
            raise CheckpointError("it is cut short. Download or copy it again.")

    def block(self, base: int, start: int, count: int) -> np.ndarray:
        self.require(base + start, count)
        position = self.tell()  # A pickle may be half read.
        self.file.seek(base + start)
        block = _read_exactly(self.file, count)
        self.file.seek(position)
        return block


def _read_exactly(file: Any, count: int) -> np.ndarray:
    block = np.empty(count, np.uint8)
    for start in range(0, count, _CHUNK):
        part = block[start : start + _CHUNK]
        part[:] = np.frombuffer(file.read(len(part)), np.uint8, len(part))
    return block


def _describe(identity: Any) -> Any:
    """The dtype, key, device and size in bytes that a pickle gives for a storage."""
    tag, kind, key, location, count = identity[:5]
    named = isinstance(kind, StorageClass) and isinstance(key, str) and isinstance(location, str)
    if tag != "storage" or not named or not is_count(count):
        raise CheckpointError("it refers to something that is not a tensor's data")
    return kind.dtype, key, location, count * raw_dtype(kind.dtype).itemsize


class _Zip:
    def __init__(self, source: _Source) -> None:
        try:
            self._zip = zipfile.ZipFile(source.file)
        except (zipfile.BadZipFile, NotImplementedError):
            raise CheckpointError(
                "it is cut short or damaged. Download or copy it again."
            ) from None
        self._source = source
        self._entries = {e.filename.partition("/")[2]: e for e in self._zip.infolist()}
        self._checked: set = set()
        self._storages: Dict[Any, Storage] = {}
        total = sum(entry.file_size for entry in self._entries.values())
        if total > _MAX_COMPRESSION * source.size + 2**24:
            raise CheckpointError("it expands far beyond its size")

    def load(self, builder: Builder, **codec: Any) -> Any:
        if "constants.pkl" in self._entries:
            raise CheckpointError("it is a TorchScript program. Save its state_dict() in PyTorch.")
        if "data.pkl" not in self._entries:
            raise CheckpointError("it is a zip file, but not one that torch.save wrote")
        if int(self._whole("version") or self._whole(".data/version") or 0) > _NEWEST_ZIP_VERSION:
            raise CheckpointError("its format is newer than PyTorch 2.13's. Upgrade torchferry.")
        if self._whole("byteorder") == b"big":
            raise CheckpointError("it is big-endian. Save it again on a little-endian machine.")
        pickled = io.BytesIO(self._whole("data.pkl"))
        return Machine(builder.find, self._storage, skips=builder.skips, **codec).run(pickled)

    def _whole(self, name: str) -> bytes:
        entry = self._entries.get(name)
        return b"" if entry is None else self._read(entry, 0, entry.file_size).tobytes()

    def _storage(self, identity: Any) -> Storage:
        dtype, key, location, size = _describe(identity)
        entry = self._entries.get(f"data/{key}")
        if entry is None or entry.file_size < size:
            raise CheckpointError("a tensor's data is missing or cut short")
        storage = Storage(dtype, size, functools.partial(self._read, entry), location)
        return self._storages.setdefault((key, dtype), storage)

    def _read(self, entry: zipfile.ZipInfo, start: int, count: int) -> np.ndarray:
        with _damage_reported():
            if entry.compress_type == zipfile.ZIP_STORED:
                return self._read_stored(entry, start, count)
            if entry.compress_type != zipfile.ZIP_DEFLATED or entry.flag_bits & ~0x80E:
                raise CheckpointError("it is encrypted, or packed in a way that PyTorch's are not")
            with self._zip.open(entry) as stream:
                stream.seek(start)
                return _read_exactly(stream, count)

    def _read_stored(self, entry: zipfile.ZipInfo, start: int, count: int) -> np.ndarray:
        """By position, since `zipfile` reads everything that it skips."""
        header = self._source.block(entry.header_offset, 0, 30).tobytes()
        base = entry.header_offset + 30 + sum(struct.unpack("<HH", header[26:]))
        block = self._source.block(base, start, count)
        # PyTorch writes 0 when it is told to skip checksums.
        if entry.CRC and entry.filename not in self._checked:
            size, checksum = entry.file_size, 0
            parts = (
                self._source.block(base, at, min(_CHUNK, size - at))
                for at in range(0, size, _CHUNK)
            )
            for part in [block] if count == size else parts:
                checksum = zlib.crc32(part.data, checksum)
            if checksum != entry.CRC:
                raise CheckpointError(f"it is damaged: {entry.filename!r} fails its checksum")
            self._checked.add(entry.filename)
        return block


class _Survey(Builder):
    """Makes nothing. The old format tells where its data lies only after the pickle."""

    def __init__(self, builder: Builder) -> None:
        super().__init__()
        self._builder = builder

    def other(self, module: str, name: str) -> Optional[Allowed]:
        value = self._builder.find(module, name).value
        kind = list if isinstance(value, type) and issubclass(value, list) else dict
        return Allowed(object(), lambda *_: kind(), lambda *_: kind(), lambda *_: None)


def _load_legacy(source: _Source, builder: Builder, **codec: str) -> Any:
    described: Dict[str, Any] = {}
    storages: Dict[str, Storage] = {}

    def note(identity: Any) -> Any:
        if identity[0] == "module":  # A saved model's class, with its source text.
            return identity[1]
        dtype, key, location, size = description = _describe(identity)
        if described.setdefault(key, description) != description:
            raise CheckpointError("it is damaged: one tensor's data is described in two ways")
        if len(identity) > 5 and identity[5] is not None:
            raise CheckpointError("it is older than PyTorch 0.4. Save it again in a newer one.")
        return storages.get(key) or Storage(dtype, size, functools.partial(source.block, 0))

    def read_pickle(find: Any = None) -> Any:
        skips = builder.skips and find is not None
        return Machine(find or Builder().find, note, skips=skips, **codec).run(source)

    if read_pickle() != LEGACY_MAGIC or read_pickle() != LEGACY_VERSION:
        raise CheckpointError("it is a pickle, but not one that torch.save wrote")
    read_pickle()  # Facts about the machine. The data is little-endian whatever they say.
    start = source.tell()
    read_pickle(_Survey(builder).find)
    keys, position = read_pickle(), source.tell()
    for key in keys:
        dtype, _, location, size = described[key]
        count = int(source.block(position, 0, 8).view("<i8")[0])
        if count * raw_dtype(dtype).itemsize != size:
            raise CheckpointError("it is damaged: a tensor's data has the wrong size")
        source.require(position + 8, size)
        read = functools.partial(source.block, position + 8)
        storages[key] = Storage(dtype, size, read, location)
        position += 8 + size
    if storages.keys() != described.keys():
        raise CheckpointError("a tensor's data is missing")
    source.file.seek(start)
    loaded = read_pickle(builder.find)
    source.file.seek(position)  # One stream may hold several checkpoints.
    return loaded


def _load_safetensors(source: _Source, builder: Builder) -> Any:
    (length,) = struct.unpack("<Q", source.read(8))
    source.require(source.tell(), length)
    if length > _MAX_HEADER_BYTES:
        raise CheckpointError("its header is unreasonably large")
    header = json.loads(source.read(length))
    header.pop("__metadata__", None)
    base, end = source.tell(), 0
    stored = {}
    for name, entry in sorted(header.items(), key=lambda item: item[1]["data_offsets"]):
        if entry["dtype"] not in _FROM_SAFETENSORS:
            raise CheckpointError(f"{name!r} has the unknown dtype {entry['dtype']!r:.20}")
        dtype, shape = _FROM_SAFETENSORS[entry["dtype"]], entry["shape"][:64]
        start, stop = entry["data_offsets"]
        source.require(base + start, stop - start)
        storage = Storage(dtype, stop - start, functools.partial(source.block, base + start))
        strides = row_major([size if is_count(size) else 0 for size in shape])
        stored[name] = StoredTensor(storage, dtype, 0, shape, strides)
        if start != end or type(start) is not int or stored[name].size != storage.size:
            raise CheckpointError(f"it is damaged: {name!r} does not match its data")
        end = stop
    return collections.OrderedDict((name, builder.tensor(stored[name], False)) for name in header)


def read_checkpoint(file: Any, builder: Builder, **codec: str) -> Any:
    """What a seekable binary file holds. `codec` is how to read Python 2's strings."""
    source = _Source(file)
    head = source.read(512)
    file.seek(source.start)
    with _damage_reported():
        if head[8:9] == b"{" and head[5:8] == b"\0\0\0":
            return _load_safetensors(source, builder)
        if head.startswith(b"PK"):
            return _Zip(source).load(builder, **codec)
        if head.startswith(b"\x80"):
            return _load_legacy(source, builder, **codec)
    if head.startswith(b"version https://git-lfs"):
        raise CheckpointError("it is a Git LFS pointer. Fetch the real file with `git lfs pull`.")
    if head[257:262] == b"ustar":
        raise CheckpointError("it is a tar file. Unpack it, or save it again in a newer PyTorch.")
    raise CheckpointError(
        "it is not a PyTorch or safetensors checkpoint" if head else "it is empty"
    )
