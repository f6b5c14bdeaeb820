"""The project's own samples, for what PyTorch has none for. They are in `data/samples/`."""

import ast
import re
import sys
import zlib
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import product
from pathlib import Path
from string import ascii_lowercase
from typing import Any

import numpy as np

from torchferry.conformance.native import rows
from torchferry.conformance.worker.samples import Sample
from torchferry.workers.wire import Array

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

FOLDER = Path(__file__).parent / "data" / "samples"
KEYS = {"names", "code", "layers", "inputs", "dtypes", "rule", "gradient", "writes"}
FLOATS = ("float64", "float32", "float16", "bfloat16")
INPUT = re.compile(r"(\w*)\[([\d,]*)\](?:(-?[\d.]+):(-?[\d.]+))?")


@cache
def entries_by_name() -> dict[str, list[dict[str, Any]]]:
    found = defaultdict(list)
    for path in sorted(FOLDER.glob("*.toml")):
        for entry in tomllib.loads(path.read_text("utf-8"))["sample"]:
            if unknown := entry.keys() - KEYS:
                raise ValueError(f"{path}: unknown keys {sorted(unknown)} for {entry['names']}")
            for name in entry["names"].split():
                found[name].append(entry)
    return dict(found)


def entries(name: str) -> list[dict[str, Any]]:
    return entries_by_name().get(name) or rows.entries_by_name().get(name, [])


def samples(name: str, dtype: str) -> Iterator[Sample]:
    for entry in entries(name):
        dtypes = entry.get("dtypes", "float32").replace("floats", " ".join(FLOATS))
        if dtypes != "all" and dtype not in dtypes.split():
            continue
        codes, layers = entry.get("code", ["layer(a)"]), entry.get("layers", [""])
        for code, layer, inputs in product(codes, layers, entry.get("inputs", [""])):
            random = np.random.default_rng(zlib.crc32(f"{name} {code} {inputs}".encode()))
            calls = [
                [_array(spec, dtype, random) for spec in call.split()]
                for call in inputs.split("then")
            ]
            parameters = tuple(ascii_lowercase[: len(calls[0])])
            floats = [p for p, x in zip(parameters, calls[0], strict=True) if x.dtype in FLOATS]
            cast = f".to(torch.{dtype})" * bool(layer and dtype != "float32")
            for training in (True, False) if layer and not entry.get("rule") else (True,):
                yield Sample(
                    form="reused" if len(calls) > 1 else "written",
                    body=_body(_fill(code, name, dtype)),
                    parameters=parameters,
                    calls=calls,
                    tracked=tuple(floats),
                    written=("a",) * entry.get("writes", False),
                    layer=_fill(layer, name, dtype) + cast,
                    training=training,
                    differentiate=entry.get("gradient", True),
                    rule=entry.get("rule", ""),
                    origin="own",
                )


def _fill(code: str, name: str, dtype: str) -> str:
    code = code.replace("NAME", name).replace("METHOD", name.rpartition(".")[2])
    return re.sub(r"(?<![\w.])nn\.", "torch.nn.", code.replace("DTYPE", f"torch.{dtype}"))


def _body(code: str) -> str:
    """The last statement is an expression, and its value is the result."""
    lines = code.strip().splitlines()
    last = ast.parse(code.strip()).body[-1].lineno - 1
    return "\n".join([*lines[:last], f"return {lines[last]}", *lines[last + 1 :]])


def _array(spec: str, default: str, random: np.random.Generator) -> Array:
    parsed = INPUT.fullmatch(spec)
    if not parsed:
        raise ValueError(f"{spec!r} is not an input such as [2,3], int64[4]0:3 or [5]-1:1")
    dtype = parsed[1] or default
    shape = [int(size) for size in parsed[2].split(",") if size]
    values = np.asarray(random.uniform(float(parsed[3] or -3), float(parsed[4] or 3), shape))
    if dtype == "bool":
        return Array(values > 0)
    if dtype == "bfloat16":
        return Array((values.astype("float32").view("uint32") & 0xFFFF0000).view("f4"), dtype)
    return Array((values if dtype in FLOATS else np.floor(values)).astype(dtype))
