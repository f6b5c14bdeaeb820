"""Finds the files that a run has written, and reads them for comparison."""

import json
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageSequence

from torchferry.checkpoints.state import read_state_dict
from torchferry.errors import TorchferryError
from torchferry.verification.sides import SideRun
from torchferry.verification.text import Line, lines_of
from torchferry.workers.wire import Array, Message

# These are text in any encoding.
TEXT = (".txt", ".log", ".csv", ".tsv")
# What a checkpoint holds only for the framework's own use.
GENERATOR_STATE = re.compile(r"rng|random_?state", re.IGNORECASE)


@dataclass(frozen=True)
class Picture:
    pixels: Array
    lossy: bool


# Lines of text, arrays and plain values by path, a picture, or bytes that cannot be opened.
Content = list[Line] | Message | Picture | bytes


def read(path: Path, run: SideRun) -> Content:
    if path.suffix == ".safetensors":
        try:
            return {f"[{name!r}]": Array(*entry) for name, entry in read_state_dict(path).items()}
        except TorchferryError:
            return path.read_bytes()
    if (values := run.ask("open", path=str(path))["content"]) is not None:
        return {name: value for name, value in values.items() if not GENERATOR_STATE.search(name)}
    if picture := _read_picture(path):
        return picture
    data = path.read_bytes()
    try:
        text = run.neutral(
            data.decode(errors="backslashreplace" if path.suffix in TEXT else "strict")
        )
    except UnicodeDecodeError:
        return data
    if "\0" in text:
        return data
    if path.suffix == ".json":
        try:
            return list(_json_lines(json.loads(text), ""))
        except ValueError:
            pass  # One object on each line, most likely.
    return lines_of([(text, None)])


def _read_picture(path: Path) -> Picture | None:
    if path.suffix.lower() not in Image.registered_extensions():
        return None
    try:
        with warnings.catch_warnings(), Image.open(path) as image:
            warnings.simplefilter("ignore")
            frames = [
                np.asarray(frame.convert("RGBA") if frame.mode in ("P", "1") else frame)
                for frame in ImageSequence.Iterator(image)
            ]
            return Picture(Array(np.stack(frames)), image.format in ("JPEG", "WEBP", "GIF"))
    except (OSError, ValueError, Image.DecompressionBombError):
        return None


def _json_lines(value: Any, path: str) -> Iterator[Line]:
    """One line for each value, so that the order of keys and the layout do not matter."""
    if isinstance(value, dict) and value:
        for key in sorted(value):
            yield from _json_lines(value[key], f"{path}.{key}" if path else key)
    elif isinstance(value, list) and value:
        for index, item in enumerate(value):
            yield from _json_lines(item, f"{path}[{index}]")
    else:
        yield Line(f"{path} = {json.dumps(value, ensure_ascii=False)}")


def counterparts(names: list[str], others: list[str]) -> dict[str, str]:
    """Pairs equal names, and then in order those that differ only as dates and numbers do."""
    pairs = {name: name for name in set(names) & set(others)}
    left = [sorted(set(side) - set(pairs), key=_order) for side in (names, others)]
    for same in (lambda name: Line(name).shape, lambda name: (name.count("/"), Path(name).suffix)):
        for name in list(left[0]):
            if twin := next((other for other in left[1] if same(other) == same(name)), None):
                pairs[name] = twin
                left[0].remove(name)
                left[1].remove(twin)
    return pairs


def _order(name: str) -> list[tuple[float, str]]:
    return [
        (float(text), "") if kind == "number" else (0, text) for kind, text in Line(name).tokens
    ]
