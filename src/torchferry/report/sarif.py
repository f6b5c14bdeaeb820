"""The result of `check` or `convert` as SARIF 2.1.0, which code scanning services read."""

import json
import os
from urllib.parse import quote

from torchferry import __version__
from torchferry.codes import CODES
from torchferry.conversion import Conversion
from torchferry.findings import Finding

SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"


def render(result: Conversion) -> str:
    codes = sorted({finding.code for finding in result.findings})
    rules = [
        {
            "id": code,
            "shortDescription": {"text": CODES[code].summary},
            "defaultConfiguration": {"level": CODES[code].severity},
        }
        for code in codes
    ]
    run = {
        "tool": {"driver": {"name": "torchferry", "version": __version__, "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "results": [_result(finding, codes.index(finding.code)) for finding in result.findings],
        "properties": {"target": result.target},
    }
    return json.dumps({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}, indent=1)


def _result(finding: Finding, rule: int) -> dict[str, object]:
    place: dict[str, object] = {"artifactLocation": {"uri": quote(os.fsencode(finding.path))}}
    message = finding.message
    if finding.cell:  # A region counts the file's own lines, and a cell's are not those.
        message = f"Cell {finding.cell}, line {finding.line}: {message}"
    else:
        place["region"] = {"startLine": finding.line, "startColumn": finding.column}
    return {
        "ruleId": finding.code,
        "ruleIndex": rule,
        "level": finding.severity,
        "message": {"text": message},
        "locations": [{"physicalLocation": place}],
        "properties": {"api": finding.api},
    }
