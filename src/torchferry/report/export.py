"""The result of `export` as text and JSON."""

import json

import click

from torchferry.exporting.result import Export
from torchferry.report import verification as reports

VERSION = 1
_HEADLINES = {
    "match": "The exported model matches PyTorch.",
    "partial": "The exported model matches PyTorch as far as it could be compared.",
    "mismatch": "The export failed, and nothing was written.",
    "failed": "The original does not run, so nothing was exported.",
}


def as_json(result: Export) -> str:
    content = {
        "version": VERSION,
        "ok": result.ok,
        "files": result.files,
        "inputs": result.inputs,
        "outputs": result.outputs,
        "verification": json.loads(reports.as_json(result.verification)),
    }
    return json.dumps(content, indent=1)


def as_text(result: Export) -> str:
    lines = reports.details(result.verification, ("output",))
    if result.files:
        lines += [f"Inputs:  {', '.join(result.inputs)}", f"Outputs: {', '.join(result.outputs)}"]
        lines += [*(f"Wrote {click.format_filename(name)}" for name in result.files), ""]
    return reports.concluded(lines, result.verification, _HEADLINES[result.verification.status])
