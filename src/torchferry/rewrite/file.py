"""One file, from its bytes to its converted bytes and findings."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from torchferry.codes import CODES, about_file
from torchferry.findings import Finding
from torchferry.rewrite.imports import Imports
from torchferry.rewrite.methods import Methods
from torchferry.rewrite.module_names import rewrite_class_texts, rewrite_module_names
from torchferry.rewrite.names import Names
from torchferry.rewrite.plan import Outcome, Plan
from torchferry.rewrite.port import Port, Surroundings
from torchferry.rewrite.refusals import report_refusals
from torchferry.rewrite.strings import report_code_in_strings
from torchferry.scan.module import Module
from torchferry.scan.source import Source, SourceError, decode, parse, too_deep
from torchferry.settings import Options
from torchferry.targets import load_target


@dataclass
class Converted:
    """`content` is None if the file stays as it is."""

    content: bytes | None = None
    findings: list[Finding] = field(default_factory=list)
    sites: Counter[tuple[str, Outcome]] = field(default_factory=Counter)
    needs_support: bool = False
    # Whether it may choose any of the runtime's namespaces while it runs.
    reaches_all: bool = False
    # See `Plan.original_lines`. Only for a converter that `traces_lines`.
    original_lines: list[tuple[int, bool]] = field(default_factory=list)


@dataclass(frozen=True)
class FileConverter:
    path: str
    options: Options
    around: Surroundings
    origin: Callable[[str], str | None] = lambda dotted: None
    traces_lines: bool = False

    def python(self, raw: bytes) -> Converted:
        try:
            text, encoding, is_declared = decode(raw)
            data = text.encode()
            plan = self._plan(Source(data, parse(data)))
        except SourceError as error:
            return self.refused(error)
        if not is_declared:
            message = (
                "The file is not UTF-8 and has no coding line, so Python cannot run it. It was read"
                " and written as GBK: put `# coding: gbk` on its first line."
            )
            plan.findings.append(about_file(self.path, "encoding", message, "warning"))
        content = plan.apply().decode().encode(encoding) if plan.has_edits else None
        lines = plan.original_lines() if content and self.traces_lines else []
        return replace(_result(content, plan), original_lines=lines)

    def notebook(self, raw: bytes) -> Converted:
        from torchferry.scan.notebook import Notebook

        try:
            notebook = Notebook(raw)
            plan = self._plan(notebook.source)
        except SourceError as error:
            return self.refused(error)
        for cell, failure in notebook.broken.items():
            plan.findings.append(replace(self.refused(failure).findings[0], cell=cell))
        for line, text in notebook.hidden if load_target(self.options.to).framework else ():
            if re.search(rb"\btorch", text):
                message = "Magics and shell lines are not converted. Check this line yourself."
                plan.report_at(line, 0, "notebook-magic", "torch", message)
        content = None
        if plan.has_edits:
            ends = [*notebook.starts[1:], len(notebook.source.data)]
            spans = zip(notebook.starts, ends, strict=True)
            content = notebook.with_cells([plan.apply(start, end) for start, end in spans])
        return _result(content, plan)

    def refused(self, error: SourceError) -> Converted:
        """Code that cannot be read is copied as it is, which matters only if it meets tensors."""
        severity = CODES[error.code].severity if self.around.meets_tensors else "warning"
        finding = Finding(self.path, error.line, error.column, error.code, severity, "", str(error))
        return Converted(findings=[finding])

    def _plan(self, source: Source) -> Plan:
        target = load_target(self.options.to)
        try:
            module = Module(self.path, source, ("torch", *target.roots), self.origin)
            plan = Plan(module, self.around.package, self.around.access)
            if target.framework:
                self._port(Port(module, plan, target, self.around))
            for audit in target.audits:
                audit(module, self.options, plan)
            if plan.access.is_for_others and not plan.needs_support:
                plan.import_support()
        except RecursionError:
            raise too_deep() from None
        plan.keep_field_labels()
        return plan

    def _port(self, port: Port) -> None:
        names = Names(port)
        names.rewrite()
        report_code_in_strings(port)
        report_refusals(port)
        rewrite_module_names(port)
        rewrite_class_texts(port)
        if self.around.meets_tensors or port.plan.sites:
            Methods(port).rewrite()
        elif self.around.project_has_tensors and (call := Methods(port).first_risky_call()):
            message = (
                "No import links this file to PyTorch, so it is unchanged, but this method differs"
                " on the target. If tensors reach it, add the comment `# torchferry: tensors`."
            )
            port.plan.report(call, "untraced-tensors", f"torch.Tensor.{call.attr}", message)
        self.around.libraries.rewrite(port)
        Imports(port, names).rewrite()


def _result(content: bytes | None, plan: Plan) -> Converted:
    return Converted(content, plan.findings, plan.sites, plan.needs_support, plan.reaches_all)
