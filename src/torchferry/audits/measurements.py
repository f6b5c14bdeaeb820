"""Holds source against the table that the user's own `probe` wrote."""

from torchferry.audits.sites import method_calls
from torchferry.catalog.evidence import own_measurements, where_measured
from torchferry.catalog.tables import listing
from torchferry.findings import Severity
from torchferry.rewrite.plan import Plan
from torchferry.scan.module import Module
from torchferry.settings import Options


def audit_measurements(module: Module, options: Options, plan: Plan) -> None:
    table = own_measurements(options)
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
