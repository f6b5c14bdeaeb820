"""Opens a checkpoint, or all the shards of one, and leaves the tensors' data on disk."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from torchferry.checkpoints.shared import allowed, reading, records
from torchferry.errors import TorchferryError

_SUFFIXES = (".safetensors", ".pt", ".pth", ".bin")
_MAX_INDEX_BYTES = 10**8


class Source(NamedTuple):
    content: Any
    files: list[Path]


class _TensorsOnly(allowed.Builder):
    """A foreign object is refused only if it turns out to lie in the part that is wanted."""

    advice = f"If the weights lie beside it, choose them with --key. {allowed.Builder.advice}"
    skips = True


@contextlib.contextmanager
def _blamed_on(path: Path) -> Iterator[None]:
    try:
        yield
    except records.CheckpointError as error:
        raise TorchferryError(f"cannot read {path}: {error}") from None


def _only_checkpoint(folder: Path) -> Path:
    """An index comes before single files, and safetensors before its twin in PyTorch's format."""
    for pattern in ("*.safetensors.index.json", "*.index.json", *(f"*{s}" for s in _SUFFIXES)):
        found = sorted(folder.glob(pattern))
        if len(found) == 1:
            return found[0]
        if found:
            names = ", ".join(path.name for path in found[:5])
            raise TorchferryError(f"{folder} holds several checkpoints ({names}). Name one.")
    raise TorchferryError(f"{folder} holds no checkpoint, and no index of shards")


def _shard_names(index: Path) -> dict[str, str]:
    try:
        if index.stat().st_size > _MAX_INDEX_BYTES:
            raise ValueError
        names: dict[str, str] = json.loads(index.read_bytes())["weight_map"]
        beside = all(Path(name).name == name and "\0" not in name for name in names.values())
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise TorchferryError(f'{index} is not an index of shards, with a "weight_map"') from None
    if not beside:
        raise TorchferryError(f"{index} names a shard outside its own folder")
    return names


def _open_file(path: Path, opened: contextlib.ExitStack) -> Any:
    if not path.is_file():
        raise TorchferryError(
            f"{path} is not a file" if path.exists() else f"{path} does not exist"
        )
    with _blamed_on(path):
        return reading.read_checkpoint(opened.enter_context(path.open("rb")), _TensorsOnly())


def _open_shards(index: Path, opened: contextlib.ExitStack) -> Source:
    homes = _shard_names(index)
    shards = {
        name: _open_file(index.parent / name, opened) for name in dict.fromkeys(homes.values())
    }
    for key, name in homes.items():
        if not isinstance(shards[name], dict) or key not in shards[name]:
            raise TorchferryError(f"{index} puts {key!r} in {name}, which does not have it")
    content = {key: shards[name][key] for key, name in homes.items()}
    for shard in shards.values():
        content.update({key: value for key, value in shard.items() if key not in content})
    return Source(content, [index, *(index.parent / name for name in shards)])


@contextlib.contextmanager
def open_checkpoint(path: Path) -> Iterator[Source]:
    """Damage that shows only when a tensor is read is reported as such too."""
    path = _only_checkpoint(path) if path.is_dir() else path
    with contextlib.ExitStack() as opened, _blamed_on(path):
        if path.suffix == ".json" and path.is_file():
            yield _open_shards(path, opened)
        else:
            yield Source(_open_file(path, opened), [path])
