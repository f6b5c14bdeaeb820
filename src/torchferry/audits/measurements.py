"""Holds source against what `probe` measured."""

from functools import cache

from torchferry.audits.sites import method_calls
from torchferry.catalog.evidence import (
    ByName,
    own_measurements,
    shipped_measurements,
    where_measured,
)
from torchferry.catalog.tables import listing
from torchferry.codes import about_file
from torchferry.findings import Finding, Severity
from torchferry.rewrite.plan import Plan
from torchferry.scan.module import Module
from torchferry.settings import Options


def audit_measurements(module: Module, options: Options, plan: Plan) -> None:
    table = own_measurements(options)
    if not table and options.dynamic_shapes and options.device in (None, "cpu"):
        table = _failing_as_shapes_change(options.to)
    if not table:
        return
    sites = [(use.name, use.node, True) for use in module.uses if use.name in table]
    sites += [(each.api, each.node, each.certain) for each in method_calls(module, table)]
    for api, node, certain in sites:
        rows = table[api]
        failed = [row for row in rows if row.wrong or row.crashed or not row.matched]
        if options.dynamic_shapes and not failed and api.startswith("torch"):
            failed = [row for row in rows if row.dynamic_shapes == "no"]
        if not failed:
            continue
        what = "gives wrong results" if any(row.wrong for row in failed) else "fails"
        reason = next((f": {row.reason.rstrip('.')}" for row in failed if row.reason), "")
        message = (
            f"{api} {what} in {listing(row.dtype for row in failed)}"
            f" ({where_measured(failed[0])}){reason}. Run `torchferry verify` on this code, or"
            " use another dtype or operation."
        )
        is_usual = len(failed) == len(rows) or any(row.dtype == "float32" for row in failed)
        severity: Severity = "error" if is_usual and certain else "warning"
        plan.report(node, "measured-failure", api, message, severity)


@cache
def _failing_as_shapes_change(target: str) -> ByName:
    return {
        name: rows
        for name, rows in shipped_measurements(target).items()
        if name.startswith("torch") and any(r.matched and r.dynamic_shapes == "no" for r in rows)
    }


def note_unmeasured_device(findings: list[Finding], options: Options) -> list[Finding]:
    """For a target with no vendor's table, where `--device` could otherwise change nothing."""
    if options.table or options.device in (None, "cpu"):
        return findings
    message = (
        f"torchferry's measurements are for the CPU, so {options.device} is unverified. Run"
        " `torchferry probe` on it, and pass the result with --table."
    )
    return [*findings, about_file(".", "device-unverified", message)]
