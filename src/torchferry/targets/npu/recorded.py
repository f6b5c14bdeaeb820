"""Holds the calls that `verify --script` recorded against Ascend's tables."""

from typing import Any

from torchferry.catalog.ascend import catalog
from torchferry.catalog.tables import listing
from torchferry.findings import Finding
from torchferry.targets.npu.audit import DEFAULT_CHIP
from torchferry.targets.npu.dtypes import describe_gap

_OPERATORS = {"truediv": "div", "floordiv": "floor_divide", "mod": "remainder"}


def audit_calls(calls: list[dict[str, Any]], chip: str | None) -> list[Finding]:
    """Each call has a `path`, `line` and `api`, the `dtypes` seen, and any `shapes` that varied."""
    findings, changing = [], set()
    for call in calls:
        place, api = (call["path"], call["line"], 1), _plain_name(call["api"])
        entry = catalog().find(api) or catalog().find(f"{api}.default")
        allowed = next(iter(entry.dtypes(chip or DEFAULT_CHIP).values()), None) if entry else None
        if entry and allowed:
            for dtype in (each for each in call["dtypes"] if each not in allowed):
                message = (
                    f"This call ran in {dtype}. {describe_gap(entry, allowed, dtype)} Test it on"
                    " the device, or cast the tensor."
                )
                findings.append(Finding(*place, "npu-dtype", "warning", api, message))
        if call["shapes"] and place not in changing:
            changing.add(place)
            message = (
                f"The input of {api} had the shapes {listing(map(str, call['shapes']))}. If kernels"
                " are compiled anew for each, call torch.npu.set_compile_mode(jit_compile=False),"
                " or pad to a few fixed shapes."
            )
            findings.append(Finding(*place, "npu-changing-shapes", "note", api, message))
    return sorted(findings)


def _plain_name(api: str) -> str:
    """The tables list `Tensor.pow`, where a program calls `Tensor.__pow__`."""
    owner, _, name = api.rpartition(".")
    if not name.startswith("__"):
        return api
    return f"{owner}.{_OPERATORS.get(name.strip('_'), name.strip('_'))}"
