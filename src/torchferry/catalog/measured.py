"""The table that `probe` writes: how many samples of each name matched PyTorch, and where."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass, fields
from pathlib import Path
from typing import Literal

from torchferry.errors import TorchferryError

VERSION = 1
HEADER = "# torchferry measurements, format "
SHIPPED = Path(__file__).parent / "data" / "measured"

Verdict = Literal["match", "partial", "refused", "crash", "wrong"]


@dataclass(frozen=True, order=True)
class Measurement:
    """One name at one dtype. `name` is PyTorch's, or the target's own for a native call.

    `dynamic_shapes` is "yes", "no", or "" where the name was not tried at several shapes.
    `reason` describes the worst sample that did not match.
    """

    name: str
    target: str
    version: str
    device: str
    dtype: str
    samples: int
    matched: int
    refused: int
    crashed: int
    wrong: int
    dynamic_shapes: str
    reason: str

    @property
    def verdict(self) -> Verdict:
        if self.wrong:
            return "wrong"
        if self.matched:
            return "match" if self.matched == self.samples else "partial"
        return "crash" if self.crashed else "refused"


COLUMNS = [field.name for field in fields(Measurement)]


def format_row(row: Measurement) -> str:
    return "\t".join(" ".join(str(cell).split()) or "-" for cell in astuple(row)) + "\n"


def write_table(path: Path, rows: Iterable[Measurement]) -> None:
    """Replaces the file in one step, so that an interruption loses nothing."""
    head = f"{HEADER}{VERSION}\n" + "\t".join(COLUMNS) + "\n"
    draft = path.with_name(path.name + ".part")
    draft.write_text(head + "".join(map(format_row, sorted(rows))), "utf-8", newline="\n")
    draft.replace(path)


def read_table(path: Path, name: str | None = None) -> list[Measurement]:
    """Every row, or only those of `name`, which is much quicker."""
    try:
        lines = path.read_text("utf-8").splitlines()
    except (OSError, UnicodeDecodeError) as error:
        raise TorchferryError(f"cannot read the measurements in {path}: {error}") from error
    version = lines[0].removeprefix(HEADER) if lines and lines[0].startswith(HEADER) else ""
    if version.isdecimal() and int(version) > VERSION:
        raise TorchferryError(
            f"{path} has format {version}, and this torchferry reads {VERSION}. Upgrade torchferry."
        )
    if not version.isdecimal() or lines[1:2] != ["\t".join(COLUMNS)]:
        raise TorchferryError(f"{path} is not a table written by `torchferry probe`.")
    prefix = f"{name}\t" if name else ""
    return [
        _parse_row(line, f"{path}:{number}")
        for number, line in enumerate(lines[2:], 3)
        if line and line.startswith(prefix)
    ]


def shipped_tables(target: str = "*") -> list[Path]:
    return sorted(SHIPPED.glob(f"{target}-*.tsv"))


def shipped_names(target: str) -> set[str]:
    """Much quicker than reading the rows."""
    tables = (path.read_text("utf-8").splitlines()[2:] for path in shipped_tables(target))
    return {line.partition("\t")[0] for lines in tables for line in lines}


def _parse_row(line: str, place: str) -> Measurement:
    cells = ["" if cell == "-" else cell for cell in line.split("\t")]
    try:
        name, target, version, device, dtype, *counts, dynamic, reason = cells
        samples, matched, refused, crashed, wrong = map(int, counts)
    except ValueError:
        raise TorchferryError(f"{place}: expected the columns {', '.join(COLUMNS)}.") from None
    if samples != matched + refused + crashed + wrong:
        raise TorchferryError(f"{place}: the four outcomes do not add up to {samples} samples.")
    counted = (samples, matched, refused, crashed, wrong)
    return Measurement(name, target, version, device, dtype, *counted, dynamic, reason)
