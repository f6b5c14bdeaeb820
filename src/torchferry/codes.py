"""Every finding code, with its usual severity and a summary. docs/findings.md explains each."""

from typing import NamedTuple

from torchferry.findings import Finding, Severity


class Code(NamedTuple):
    severity: Severity
    summary: str


CODES = {
    "unsupported-api": Code("error", "A PyTorch name has no counterpart on the target."),
    "unsupported-method": Code("error", "A tensor method has no counterpart on the target."),
    "unsupported-import": Code("warning", "An import of a PyTorch name that has no counterpart."),
    "torch-library": Code("error", "An imported library itself needs PyTorch."),
    "native-extension": Code("error", "C++ or CUDA source is written against PyTorch."),
    "tensor-subclass": Code("error", "A class derives from torch.Tensor."),
    "patched-torch": Code("warning", "The code replaces a part of PyTorch."),
    "dynamic-import": Code("warning", "PyTorch is imported from a string."),
    "untraced-tensors": Code("warning", "A file that was left unchanged may receive tensors."),
    "notebook-magic": Code("warning", "A magic or shell line in a notebook mentions PyTorch."),
    "newer-python": Code("error", "The target's Python cannot run this syntax."),
    "syntax-error": Code("error", "A file or cell cannot be parsed."),
    "encoding": Code("error", "A file's encoding is wrong or undeclared."),
    "too-large": Code("error", "A source file is past the limit of size or depth."),
    "unreadable": Code("error", "A file or folder cannot be read."),
    "internal-error": Code("error", "torchferry failed on a file."),
    "not-copied": Code("note", "Something in the input is linked or left out, not copied."),
    "edited-output": Code("error", "A file in the output has changes that would be lost."),
}


def about_file(path: str, code: str, message: str, severity: Severity | None = None) -> Finding:
    """A finding about a whole file or folder."""
    return Finding(path, 1, 1, code, severity or CODES[code].severity, "", message)
