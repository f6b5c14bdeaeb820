"""`--input` and `--axis`: their syntax, and the arrays that they stand for."""

import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from torchferry.errors import TorchferryError
from torchferry.workers.wire import Array

SYNTAX = "DTYPE[SIZES], as in 'float32[B,3,32,32]', 'int64[B,T]:0..99' or 'mask=bool[B,T]'"
NUMBER = r"[-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?"
SPEC = re.compile(r"(?:(?P<name>[A-Za-z_]\w*)=)?(?P<dtype>\w+)\[(?P<sizes>[^\]]*)\](?P<range>.*)")
# With `..` both ends are included; the colon is Python's slice.
RANGE = re.compile(rf"[:=@]?(?P<low>{NUMBER})(?P<mark>\.\.|:)(?P<high>{NUMBER})")
ALIASES = {"float": "float32", "double": "float64", "half": "float16", "long": "int64"}
INEXACT = ("float16", "bfloat16", "float32", "float64", "complex64", "complex128")
EXACT = ("bool", "uint8", "int8", "int16", "int32", "int64")
SCALABLE = ("float32", "float64", "complex64", "complex128")
DEFAULT_INTEGERS = (0, 1)

# Sizes for axes that the user leaves open. The later ones stand in when the original refuses one.
BATCH_SIZES = (2, 5, 1, 3, 4, 2)
LENGTHS = (7, 16, 11, 4, 8, 32)
IMAGE_SIZES = (32, 47, 64, 96, 128, 224)
WANTED_ROUNDS = 3


@dataclass(frozen=True)
class Spec:
    keyword: str | None
    dtype: str
    axes: tuple[int | str, ...]
    bounds: tuple[float, float] | None

    def takes(self, scale: float) -> bool:
        """Whether its values may be multiplied by that. They stay inside a range that is given."""
        if self.dtype not in SCALABLE:
            return False
        return self.bounds is None or (scale < 1 and self.bounds[0] <= 0 <= self.bounds[1])

    def draw(self, sizes: Mapping[str, int], stream: np.random.RandomState, scale: float) -> Array:
        shape = [sizes[axis] if isinstance(axis, str) else axis for axis in self.axes]
        if self.dtype in EXACT:
            low, high = map(int, self.bounds or DEFAULT_INTEGERS)
            values = np.asarray(stream.randint(low, high + 1, shape, np.int64))
        else:
            bounds, parts = self.bounds, (2, *shape)
            drawn = stream.uniform(*bounds, parts) if bounds else stream.standard_normal(parts)
            drawn *= scale if self.takes(scale) else 1
            values = np.asarray(drawn[0] + 1j * drawn[1] if "complex" in self.dtype else drawn[0])
        stored = "float32" if self.dtype == "bfloat16" else self.dtype
        return Array(values.astype(stored), self.dtype)


def parse_spec(text: str) -> Spec:
    found = SPEC.fullmatch("".join(text.split()))
    if found is None:
        raise TorchferryError(f"--input {text!r}: expected an .npz file or {SYNTAX}")
    dtype = ALIASES.get(found["dtype"], found["dtype"])
    if dtype not in INEXACT + EXACT:
        raise TorchferryError(f"--input {text!r}: the dtypes are {', '.join(INEXACT + EXACT)}")
    axes = found["sizes"].split(",") if found["sizes"] else []
    if not all(axis.isdecimal() or axis.isidentifier() for axis in axes):
        raise TorchferryError(f"--input {text!r}: each size is a number, or the name of an axis")
    sizes = tuple(int(axis) if axis.isdecimal() else axis for axis in axes)
    return Spec(found["name"], dtype, sizes, _parse_bounds(text, found["range"], dtype))


def _parse_bounds(text: str, suffix: str, dtype: str) -> tuple[float, float] | None:
    if not suffix:
        return None
    found = RANGE.fullmatch(suffix)
    if found is None:
        raise TorchferryError(f"--input {text!r}: a range of values is written :LOW..HIGH")
    low, high = float(found["low"]), float(found["high"])
    if dtype in EXACT:
        high -= found["mark"] == ":"
        limits = (0, 1) if dtype == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        if low % 1 or high % 1 or low < limits[0] or high > limits[1]:
            raise TorchferryError(f"--input {text!r}: the range does not fit {dtype}")
    if low > high:
        raise TorchferryError(f"--input {text!r}: the range is empty")
    return low, high


def parse_axes(texts: Sequence[str]) -> dict[str, list[int]]:
    axes = {}
    for text in texts:
        found = re.fullmatch(r"(\w+)=(\d+(?:,\d+)*)", "".join(text.split()))
        if found is None:
            raise TorchferryError(f"--axis {text!r}: expected a name and sizes, as in H=32,47")
        if found[1] in axes:
            raise TorchferryError(f"--axis {found[1]} is given twice")
        axes[found[1]] = [int(size) for size in found[2].split(",")]
    return axes


def _read_npz(path: Path) -> list[tuple[str | None, Array]]:
    """Arrays saved without names are positional arguments; the others keep their names."""
    try:
        with np.load(path, allow_pickle=False) as archive:
            arrays = {name: archive[name] for name in archive.files}
    except (OSError, ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise TorchferryError(f"--input {path}: cannot read it as an .npz file: {error}") from None
    for name, values in arrays.items():
        if values.dtype.name not in INEXACT + EXACT:
            raise TorchferryError(f"--input {path}: {name} is {values.dtype}, not a tensor's dtype")
    return [
        (None if re.fullmatch(r"arr_\d+", name) else name, Array(values.astype(values.dtype.name)))
        for name, values in arrays.items()
    ]


class Inputs:
    """A model's arguments, at each set of sizes for their named axes."""

    def __init__(self, texts: Sequence[str], axes: Mapping[str, Sequence[int]]) -> None:
        self._entries: list[tuple[str | None, Spec | Array]] = []
        for text in texts:
            if text.endswith(".npz"):
                self._entries += _read_npz(Path(text))
            else:
                spec = parse_spec(text)
                self._entries.append((spec.keyword, spec))
        self.count = len(self._entries)
        keywords = [keyword for keyword, _ in self._entries if keyword]
        if len(set(keywords)) < len(keywords):
            raise TorchferryError("--input: two inputs have the same name")
        self._defaults: dict[str, Sequence[int]] = {}
        for spec in self.specs:
            for position, axis in enumerate(spec.axes):
                inner = IMAGE_SIZES if len(spec.axes) == 4 and position > 1 else LENGTHS
                if isinstance(axis, str):
                    self._defaults.setdefault(axis, inner if position else BATCH_SIZES)
        for name, sizes in axes.items():
            if name not in self._defaults:
                raise TorchferryError(f"--axis {name}: no --input has an axis of that name")
            if not sizes or min(sizes) < 0:
                raise TorchferryError(f"--axis {name}: give one or more sizes, none negative")
        self.given = axes
        self.open_axes = [name for name in self._defaults if name not in axes]
        given_rounds = max(map(len, axes.values()), default=1)
        self.wanted_rounds = max(given_rounds, WANTED_ROUNDS if self.open_axes else 1)

    @property
    def specs(self) -> list[Spec]:
        return [entry for _, entry in self._entries if isinstance(entry, Spec)]

    @property
    def archive_names(self) -> list[str]:
        return [name for name, entry in self._entries if name and isinstance(entry, Array)]

    def candidates(self, round_: int) -> Iterator[dict[str, int]]:
        """Sizes for one round, best first. Given sizes stay; open ones vary, and are unequal."""
        given = {name: sizes[round_ % len(sizes)] for name, sizes in self.given.items()}
        if not self.open_axes:
            yield given
            return
        for choice in (round_, *range(WANTED_ROUNDS, len(BATCH_SIZES))):
            sizes = dict(given)
            for name in self.open_axes:
                size = self._defaults[name][choice % len(BATCH_SIZES)]
                # Round sizes stay round, for models that halve an axis several times.
                stride = 32 if size % 32 == 0 else 1
                while size in sizes.values() and choice < len(BATCH_SIZES) - 1:
                    size += stride
                sizes[name] = size
            yield {name: sizes[name] for name in self._defaults}

    def arrays(self, sizes: Mapping[str, int], seed: int, scale: float = 1.0) -> dict[str, Array]:
        """By keyword, or by position as a string."""
        stream = np.random.RandomState(seed)
        arrays = {}
        for position, (keyword, entry) in enumerate(self._entries):
            array = entry.draw(sizes, stream, scale) if isinstance(entry, Spec) else entry
            arrays[keyword or str(position)] = array
        return arrays
