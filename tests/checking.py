"""Checks or converts a piece of source through the public API."""

import textwrap

import torchferry


def findings_of(folder, source, **options):
    path = folder / "source" / "main.py"
    path.parent.mkdir(exist_ok=True)
    path.write_text(textwrap.dedent(source).lstrip("\n"), encoding="utf-8")
    return torchferry.check(path.parent, **options).findings


def with_code(findings, code):
    return [finding for finding in findings if finding.code == code]


def port_to_npu(folder, source, **options):
    """The converted text, and the findings, which `check` must give too."""
    checked = findings_of(folder, source, to="npu", **options)
    result = torchferry.convert(folder / "source", to="npu", output=folder / "port", **options)
    assert result.findings == checked
    text = (folder / "port" / "main.py").read_text(encoding="utf-8")
    compile(text, "main.py", "exec")
    return text, checked
