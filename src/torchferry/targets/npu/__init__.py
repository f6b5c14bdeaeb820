"""PyTorch on Ascend, through torch_npu. Everything said of the hardware is documented, not run."""

from pathlib import Path

from torchferry.errors import TorchferryError
from torchferry.rewrite.plan import Plan
from torchferry.scan.module import Module
from torchferry.settings import Options
from torchferry.targets import Target
from torchferry.targets.npu.audit import Audit, group_findings
from torchferry.targets.npu.kernels import audit_kernels, port_data_file
from torchferry.targets.npu.names import Names
from torchferry.targets.npu.strings import rewrite_strings


def _port(module: Module, options: Options, plan: Plan) -> None:
    audit = Audit(module, options, plan)
    names = Names(module, plan, audit.catalog)
    names.rewrite()
    rewrite_strings(module, plan)
    audit_kernels(module, plan)
    audit.run()
    if plan.has_edits:
        names.add_import()


def _check_options(options: Options) -> None:
    if options.table:
        raise TorchferryError("--table holds measurements of a port, and --to npu stays PyTorch.")
    if options.device not in (None, "ascend"):
        raise TorchferryError(f"--to npu runs on Ascend, not on --device {options.device}.")


TARGET = Target(
    name="npu",
    title="PyTorch on Ascend",
    framework=None,
    roots=("torch_npu", "triton", "numba"),
    audits=(_port,),
    package=Path(__file__).parent / "support",
    check_options=_check_options,
    data_files=port_data_file,
    review=group_findings,
)
