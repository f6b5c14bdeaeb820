"""The result of `check` or `convert` as SARIF 2.1.0, which code scanning services read."""

import functools
import json
import os
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote

from torchferry import __version__
from torchferry.codes import CODES
from torchferry.conversion import Conversion
from torchferry.findings import Finding
from torchferry.report.notebook_places import NotebookPlaces

SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_CONSEQUENCES = {
    "error": "It is usually an error: the port needs a change here, and the exit status is 1.",
    "warning": "It is usually a warning: the port may need a change here.",
    "note": "It is usually a note, which needs no change.",
}


def render(result: Conversion) -> str:
    codes = sorted({finding.code for finding in result.findings})
    root = result.root or Path.cwd()
    repository = next((each for each in (root, *root.parents) if (each / ".git").exists()), root)
    notebook = functools.cache(lambda path: NotebookPlaces(root / path))
    results = [
        _result(finding, codes.index(finding.code), root.relative_to(repository), notebook)
        for finding in result.findings
    ]
    driver = {"name": "torchferry", "version": __version__, "rules": list(map(_rule, codes))}
    run = {
        "tool": {"driver": driver},
        "columnKind": "unicodeCodePoints",
        "results": results,
        "properties": {"target": result.target},
    }
    return json.dumps({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}, indent=1)


def _rule(code: str) -> dict[str, object]:
    severity, summary = CODES[code].severity, CODES[code].summary
    advice = (
        f"{summary} Each result's message gives the cause and the next step, and torchferry's"
        f" docs/findings.md explains the code under {code}. To silence one result, end its line"
        f" with `# torchferry: ignore[{code}]`. To silence all, list the code under `ignore` in"
        " `[tool.torchferry]`."
    )
    return {
        "id": code,
        "shortDescription": {"text": summary},
        "fullDescription": {"text": f"{summary} {_CONSEQUENCES[severity]}"},
        "help": {"text": advice, "markdown": advice},
        "defaultConfiguration": {"level": severity},
    }


def _result(
    finding: Finding, rule: int, folder: Path, notebook: Callable[[str], NotebookPlaces]
) -> dict[str, object]:
    message, line, column = finding.message, finding.line, finding.column
    if finding.cell:  # A region counts the file's own lines, and a cell's are not those.
        message = f"Cell {finding.cell}, line {line}: {message}"
        line, column = notebook(finding.path).place_of(finding.cell, line, column)
    place = {
        "artifactLocation": {"uri": quote(os.fsencode((folder / finding.path).as_posix()))},
        "region": {"startLine": line, "startColumn": column},
    }
    return {
        "ruleId": finding.code,
        "ruleIndex": rule,
        "level": finding.severity,
        "message": {"text": message},
        "locations": [{"physicalLocation": place}],
        "properties": {"api": finding.api},
    }
