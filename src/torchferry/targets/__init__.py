"""What a target is. Each has a package here, with its rules in a `TARGET`."""

import importlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from torchferry.errors import TorchferryError
from torchferry.findings import Finding
from torchferry.rewrite.plan import Plan
from torchferry.scan.module import Module
from torchferry.settings import TARGETS, Options

# Sees every parsed file, after the port's own edits are planned, and adds findings or edits.
Audit = Callable[[Module, Options, Plan], None]
# PyTorch's second names for its dtypes.
DTYPE_ALIASES = {
    "half": "float16",
    "float": "float32",
    "double": "float64",
    "short": "int16",
    "int": "int32",
    "long": "int64",
    "cfloat": "complex64",
    "cdouble": "complex128",
}


@dataclass(frozen=True)
class Target:
    name: str
    title: str
    # The module that direct rules name. None if the code stays PyTorch: then only audits run.
    framework: str | None
    # What pip installs the framework as, in place of `torch`.
    requirement: str = ""
    # PyTorch's dotted name to the framework's, where they are the same for every input.
    direct: Mapping[str, str] = field(default_factory=dict)
    # The same, for names that are the same only in an annotation.
    annotations: Mapping[str, str] = field(default_factory=dict)
    # The same, for a call with that many arguments, all positional.
    calls: Mapping[tuple[str, int], str] = field(default_factory=dict)
    # The same, for a call that is an item of a `with` statement.
    contexts: Mapping[str, str] = field(default_factory=dict)
    # A library, or a prefix of PyTorch's names, to what a person would use in its place.
    counterparts: Mapping[str, str] = field(default_factory=dict)
    # Whether a file that takes second derivatives must say so before any forward pass.
    plans_second_derivatives: bool = False
    # Packages besides torch whose uses the audits want in `Module.uses`.
    roots: tuple[str, ...] = ()
    audits: tuple[Audit, ...] = ()
    # With no framework: a folder to copy as the support package, for `Plan.import_support`.
    package: Path | None = None
    # Raises for options that the target cannot honour, before anything is written.
    check_options: Callable[[Options], object] = lambda options: None
    # Takes a data file's path and a way to read it; returns its new content, if any, and findings.
    data_files: Callable[[str, Callable[[], bytes]], tuple[bytes | None, list[Finding]]] | None = (
        None
    )
    # Sees the whole project's findings, and may merge some.
    review: Callable[[list[Finding], Options], list[Finding]] = lambda findings, options: findings


def load_target(name: str) -> Target:
    if name not in TARGETS:
        raise TorchferryError(f"unknown target {name!r}; choose from {', '.join(TARGETS)}")
    target: Target = importlib.import_module(f"{__name__}.{name}").TARGET
    return target
