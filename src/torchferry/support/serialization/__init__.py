"""`save` and `load`, for PyTorch's own file format."""

import contextlib
import io
import os
import pickle
from typing import Any, Iterable, Iterator, List, Optional

from .._base.errors import refuse
from .._files.reading import read_checkpoint
from .._files.records import CheckpointError
from .._files.writing import replacing
from ._loading import PortBuilder
from ._loading import trusted as _trusted
from ._saving import PortWriter

DEFAULT_PROTOCOL = 2


def _is_path(f: Any) -> bool:
    return isinstance(f, (str, bytes, os.PathLike))


def _check_pickler(api: str, module: Any) -> None:
    if module is not None and module is not pickle:
        refuse(api, "pickle_module could run code from a file. Leave it out.")


def save(
    obj: Any,
    f: Any,
    pickle_module: Any = pickle,
    pickle_protocol: int = DEFAULT_PROTOCOL,
    _use_new_zipfile_serialization: bool = True,
) -> None:
    """A path is replaced only once the new file is whole."""
    _check_pickler("torch.save", pickle_module)
    if 0 <= pickle_protocol < 2:
        refuse("torch.save", "pickle protocols 0 and 1 are not written. Use the default.")
    with replacing(f) if _is_path(f) else contextlib.nullcontext(f) as file:
        PortWriter(pickle_protocol, _use_new_zipfile_serialization).write_checkpoint(obj, file)


def load(
    f: Any,
    map_location: Any = None,
    pickle_module: Any = None,
    *,
    weights_only: Optional[bool] = None,
    mmap: Optional[bool] = None,
    encoding: str = "utf-8",
    errors: str = "strict",
) -> Any:
    """Calls no function that the file names, even with `weights_only=False`.

    `mmap` changes when data is read, and no value.
    """
    _check_pickler("torch.load", pickle_module)
    builder = PortBuilder(map_location, weights_only)
    with open(f, "rb") if _is_path(f) else contextlib.nullcontext(f) as file:
        source = file if getattr(file, "seekable", bool)() else io.BytesIO(file.read())
        try:
            return read_checkpoint(source, builder, encoding=encoding, errors=errors)
        except CheckpointError as error:
            error.args = (f"cannot load {getattr(file, 'name', 'the checkpoint')}: {error}",)
            raise


def add_safe_globals(safe_globals: Iterable[Any]) -> None:
    for item in safe_globals:
        value, name = item if isinstance(item, tuple) else (item, None)
        _trusted[value] = name or f"{value.__module__}.{value.__qualname__}"


def get_safe_globals() -> List[Any]:
    return list(_trusted)


def clear_safe_globals() -> None:
    _trusted.clear()


@contextlib.contextmanager
def safe_globals(safe_globals: Iterable[Any]) -> Iterator[None]:
    before = dict(_trusted)
    add_safe_globals(safe_globals)
    try:
        yield
    finally:
        clear_safe_globals()
        _trusted.update(before)
