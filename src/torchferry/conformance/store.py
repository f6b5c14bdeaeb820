"""PyTorch's side of each name, cached on disk, since importing its test inputs takes seconds."""

import hashlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from torchferry.conformance import written
from torchferry.conformance.worker.samples import Sample
from torchferry.errors import TorchferryError
from torchferry.workers import wire

# The samples that PyTorch took, and a line for each one that it did not.
Recorded = tuple[list[Sample], list[str]]
Request = tuple[str, str, int | None]

HERE = Path(__file__).parent
RECORDERS = (
    "reference/*.py",
    "written.py",
    "worker/samples.py",
    "worker/observe.py",
    "../workers/wire.py",
)


@cache
def folder() -> Path:
    """Its name changes with PyTorch's version and with the code that records."""
    try:
        version = metadata.version("torch")
        metadata.version("expecttest")
    except metadata.PackageNotFoundError as error:
        raise TorchferryError(
            f"the samples come from PyTorch, and {error.name} is not installed."
            " Run: pip install torch==2.13.0 expecttest"
        ) from None
    paths = sorted(path for pattern in RECORDERS for path in HERE.glob(pattern))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:12]
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "torchferry"
    return Path(os.environ.get("TORCHFERRY_CACHE") or default).resolve() / f"{version}-{digest}"


@cache
def origins() -> dict[str, str]:
    """Every name that has samples, and where most of them come from."""
    index = folder() / "index.json"
    if not index.exists():
        _record([], lambda: None)
    return dict.fromkeys(written.entries_by_name(), "own") | json.loads(index.read_bytes())


def missing(requests: Sequence[Request]) -> list[Request]:
    return [request for request in requests if not _find(*request).exists()]


def fill(
    requests: Sequence[Request], jobs: int, advance: Callable[[], None] = lambda: None
) -> None:
    # A function, its method and its in-place method share inputs, so one process gets all three.
    ordered = sorted(requests, key=lambda request: request[0].rpartition(".")[2].strip("_"))
    jobs = min(jobs, 1 + len(ordered) // 200)
    runs = [ordered[start : start + 60] for start in range(0, len(ordered), 60)]
    shares = [sum(runs[job::jobs], []) for job in range(jobs)]
    with ThreadPoolExecutor(jobs) as pool:
        list(pool.map(lambda share: _record(share, advance), filter(None, shares)))


def read(name: str, dtype: str, limit: int | None = None) -> Recorded:
    with _find(name, dtype, limit).open("rb") as stream:
        stored = wire.read(stream)
    return [Sample.from_wire(fields) for fields in stored["samples"][:limit]], stored["rejected"]


def write(root: Path, name: str, dtype: str, limit: int | None, recorded: Recorded) -> None:
    samples, rejected = recorded
    stored = {"samples": [vars(sample) for sample in samples], "rejected": rejected}
    _replace(root / _file_name(name, dtype, limit), lambda stream: wire.write(stream, stored))


def write_index(root: Path, index: dict[str, str]) -> None:
    _replace(root / "index.json", lambda stream: stream.write(json.dumps(index).encode()))


def _replace(path: Path, fill_stream: Callable[[Any], object]) -> None:
    """Other runs may be reading the cache."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as stream:
        fill_stream(stream)
    os.replace(stream.name, path)


def _file_name(name: str, dtype: str, limit: int | None) -> str:
    # The name is hashed too, since `torch.Tensor.T` and `torch.Tensor.t` differ only in case.
    own = hashlib.sha256(repr((name, written.entries(name))).encode()).hexdigest()
    return f"{name}-{dtype}-{limit or 'all'}-{own[:8]}"


def _find(name: str, dtype: str, limit: int | None) -> Path:
    whole = folder() / _file_name(name, dtype, None)
    return whole if whole.exists() else folder() / _file_name(name, dtype, limit)


def _record(requests: Sequence[Request], advance: Callable[[], None]) -> None:
    command = [sys.executable, "-m", "torchferry.conformance.reference"]
    with tempfile.TemporaryFile("w+") as request, tempfile.TemporaryFile("w+") as log:
        json.dump({"folder": str(folder()), "wanted": requests}, request)
        request.seek(0)
        with subprocess.Popen(command, stdin=request, stdout=subprocess.PIPE, stderr=log) as child:
            for _ in child.stdout or ():
                advance()
        if child.returncode:
            log.seek(0)
            raise TorchferryError(f"PyTorch could not record the samples:\n{log.read()[-2000:]}")
