"""Reads `mindspore.tsv`: a reference for PyTorch's process to record, and a native twin of it."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from string import ascii_lowercase
from typing import Any

from torchferry.conformance.worker.samples import Sample

SIZES = ({"N": 2, "M": 3}, {"N": 5, "M": 4}, {"N": 3, "M": 7})
IMPORTS = "import mindspore as ms, mindspore.nn, mindspore.ops as ops\n"


@cache
def entries_by_name() -> dict[str, list[dict[str, Any]]]:
    """Entries in the form of the written samples, with the native call under `native`."""
    lines = Path(__file__).with_name("mindspore.tsv").read_text("utf-8").splitlines()
    rows = [line.split("\t") for line in lines if not line.startswith("#")]
    return {
        f"mindspore.{name}": [_entry(*cells)] for names, *cells in rows for name in names.split()
    }


def twin(name: str, sample: Sample) -> Sample:
    """The native sample that should give the results recorded for `sample`."""
    native = entries_by_name()[name][0]["native"].replace("NAME", name.replace("mindspore", "ms"))
    layer, code = _split(native, ", ".join(sample.parameters))
    *statements, result = code.split("; ")
    results = {
        label: value
        for label, value in sample.expected.items()
        if "result" in label and not label.endswith("fields")
    }
    body = "\n".join([*statements, f"return {result}"])
    return replace(sample, body=body, layer=layer, expected=results)


def _split(cell: str, parameters: str) -> tuple[str, str]:
    layer, arrow, code = cell.partition(" ->")
    return (layer, code.strip() or f"layer({parameters})") if arrow else ("", cell)


def _entry(inputs: str, native: str, reference: str) -> dict[str, Any]:
    specs = inputs.split()
    parameters = ascii_lowercase[: len(specs)]
    layer, code = _split(reference.removeprefix("random: "), ", ".join(parameters))
    statements = code.removeprefix("numpy: ").split("; ")
    if code.startswith("numpy: "):
        copies = [f"{name} = {name}.numpy().copy()" for name in parameters]
        result = f"torch.tensor({statements.pop()})"
        statements = ["import numpy as np", *copies, *statements, result]
    calls = [inputs.replace("N", str(size["N"])).replace("M", str(size["M"])) for size in SIZES]
    dtype = specs[0].partition("[")[0]
    return {
        "native": native,
        "code": ["\n".join(statements)],
        "layers": [layer],
        "inputs": [calls[0], " then ".join(calls)],
        "dtypes": "float32" if layer else dtype or "float16 float32 float64",
        "rule": "unseeded" if reference.startswith("random: ") else "",
        "gradient": False,
    }
