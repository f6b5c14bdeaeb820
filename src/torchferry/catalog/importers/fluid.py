"""Reads Baidu's table of PyTorch and Paddle 1.8 names, and an audit of its rows."""

import re
from pathlib import Path

from torchferry.catalog.importers import Imported, numbered_lines
from torchferry.catalog.tables import Row, Table

VERDICTS = {
    "missing_in_1.8.5": "missing",
    "different_function": "different function",
    "different_defaults_or_arguments": "different arguments",
}
# The table prints these methods as if they were members of `torch.nn`.
MODULE_METHODS = (
    "add_module double eval float half load_state_dict modules named_modules named_parameters "
    "parameters register_parameter requires_grad_ state_dict train type zero_grad"
)
ABOUT = {
    "source": "Baidu's PyTorch to Paddle 1.8 table, from its paper reproduction camp",
    "licence": "no licence stated; only names are taken",
    "audit": "both sides run on PyTorch 2.13 and Paddle 1.8.5 (CPU); verdicts are model-labelled",
    "version": "1.8",
}


def import_fluid(table: Path, audit: Path) -> Imported:
    imported = Imported()
    rows: dict[tuple[str, str], Row] = {}
    for number, line in numbered_lines(table):
        if not line.startswith("torch") and "fluid." not in line:
            continue  # The title and the column names.
        printed, _, text = line.partition("\t")
        published = " / ".join(re.findall(r"fluid(?:\.\w+)+", text.replace("()", "")))
        if not published or not re.fullmatch(r"torch(\.\w+)+", printed):
            imported.report(table, number, f"expected a PyTorch name and a fluid name: {line}")
            continue
        api = _real_name(printed, published)
        rows[printed, published] = {
            "api": api,
            "published": published,
            "verdict": "",
            "misprint": printed if printed != api else "",
            "example": "",
        }
    for number, line in numbered_lines(audit)[1:]:
        cells = line.split("\t")
        if len(cells) == 4 and (cells[0], cells[1]) in rows and cells[2] in VERDICTS:
            rows[cells[0], cells[1]].update(verdict=VERDICTS[cells[2]], example=cells[3].strip())
        elif line.strip():
            imported.report(audit, number, f"expected a row of {table.name} and a verdict: {line}")
    imported.tables["fluid-1.8"] = Table(ABOUT, list(rows.values()))
    return imported


def _real_name(printed: str, published: str) -> str:
    member = printed.removeprefix("torch.nn.")
    if member == "append":
        owner = "ParameterList" if "ParameterList" in published else "ModuleList"
        return f"torch.nn.{owner}.append"
    return f"torch.nn.Module.{member}" if member in MODULE_METHODS.split() else printed
