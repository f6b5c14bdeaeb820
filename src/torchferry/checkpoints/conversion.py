"""The `weights` command."""

import os
from dataclasses import dataclass
from pathlib import Path

from torchferry.checkpoints.formats import FORMATS, Format
from torchferry.checkpoints.shared import writing
from torchferry.checkpoints.sources import open_checkpoint
from torchferry.checkpoints.state import Contents, contents_of, model_key
from torchferry.errors import TorchferryError


@dataclass(frozen=True)
class Weights:
    """What `weights` wrote. `notes` says what it left out or changed."""

    output: Path
    names: tuple[str, ...]
    notes: tuple[str, ...]


def _some(names: list[str]) -> str:
    more = f" and {len(names) - 8} more" if len(names) > 8 else ""
    return ", ".join(map(repr, names[:8])) + more


def _notes(contents: Contents, suffix: str, form: Format) -> list[str]:
    for name, tensor in contents.tensors.items():
        if tensor.dtype in form.lacking:
            raise TorchferryError(
                f"{suffix} cannot hold {name!r}, which is {tensor.dtype}. Use .npz."
            )
    present = {tensor.dtype for tensor in contents.tensors.values()}
    notes = [
        f"{suffix} has no {dtype}, so those tensors are float32, with the same values"
        for dtype in form.widened
        if dtype in present
    ]
    if contents.others:
        notes.append(f"left out, since they hold no tensor: {_some(contents.others)}")
    return notes


def weights(
    path: str | os.PathLike[str], output: str | os.PathLike[str], *, key: str | None = None
) -> Weights:
    """Convert a checkpoint to the format that `output`'s suffix names.

    `path` is a PyTorch or safetensors file, an index of shards, or a folder that holds one of
    those. `key` picks one part of it, such as "model". Names, shapes and layouts stay PyTorch's.
    No code in the file is run, and `output` is replaced only once it is whole.
    """
    target = Path(output)
    suffix = target.suffix.lower()
    if suffix not in FORMATS:
        raise TorchferryError(f"cannot write {target}: end its name with {', '.join(FORMATS)}")
    try:
        with open_checkpoint(Path(path)) as source:
            if target.exists() and any(target.samefile(file) for file in source.files):
                raise TorchferryError(f"{target} is the input. Choose another output.")
            contents = contents_of(source, key)
            notes = _notes(contents, suffix, FORMATS[suffix])
            if key is None and (model := model_key(source)):
                notes.append(f"names start with '{model}.'; --key {model} gives the model alone")
            target.parent.mkdir(parents=True, exist_ok=True)
            with writing.replacing(target) as file:
                FORMATS[suffix].write(contents.tensors, file)
    except OSError as error:
        raise TorchferryError(
            f"cannot convert {path} to {target}: {error.strerror or error}"
        ) from None
    return Weights(target, tuple(contents.tensors), tuple(notes))
