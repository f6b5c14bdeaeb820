"""`check` and `convert`. A check is a conversion that writes nothing."""

import os
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from torchferry.codes import about_file
from torchferry.errors import TorchferryError
from torchferry.findings import Finding
from torchferry.libraries import carrying
from torchferry.libraries.uses import WithinProject
from torchferry.manifest import FILE_NAME, Manifest
from torchferry.rewrite.file import FileConverter
from torchferry.rewrite.header import SUPPORT_NAME
from torchferry.rewrite.job import Job
from torchferry.rewrite.output import Output, Written
from torchferry.rewrite.plan import Outcome
from torchferry.rewrite.port import Surroundings
from torchferry.rewrite.runtime import package_files
from torchferry.scan.project import Project, outline
from torchferry.scan.tree import Tree
from torchferry.settings import Given, Options, load_options
from torchferry.targets import load_target
from torchferry.targets.libraries import TORCH_LIBRARIES

Progress = Callable[[int, int], None]


@dataclass(frozen=True)
class Usage:
    """How many sites of one API are the target's own code, use support code, or need a person."""

    api: str
    direct: int
    support: int
    manual: int


@dataclass(frozen=True)
class Conversion:
    """`files` counts the Python files and notebooks read; `changed` names those with edits."""

    target: str
    findings: tuple[Finding, ...]
    usage: tuple[Usage, ...]
    files: int
    changed: tuple[str, ...]
    diff: str = ""
    libraries: tuple[carrying.Carried, ...] = ()

    @property
    def ok(self) -> bool:
        return all(finding.severity != "error" for finding in self.findings)

    @property
    def total(self) -> Usage:
        rows = [(each.direct, each.support, each.manual) for each in self.usage]
        return Usage("", *map(sum, zip((0, 0, 0), *rows, strict=True)))


def check(
    path: str | os.PathLike[str],
    *,
    to: str | None = None,
    device: str | None = None,
    dynamic_shapes: bool | None = None,
    chip: str | None = None,
    torch_version: str | None = None,
    table: str | os.PathLike[str] | None = None,
    exclude: Iterable[str] = (),
    source_python: str | os.PathLike[str] | None = None,
    leave: Iterable[str] = (),
    carry: Iterable[str] = (),
    progress: Progress | None = None,
) -> Conversion:
    """Say what `convert` would do with a file or a tree, and write nothing.

    An option left as None comes from `[tool.torchferry]`. `progress` is called with the number of
    files done and the total.
    """
    given = Given(
        to, device, dynamic_shapes, chip, torch_version, table, exclude, source_python, leave, carry
    )
    return _run(_input(path), given, None, progress)


def convert(
    path: str | os.PathLike[str],
    *,
    to: str | None = None,
    output: str | os.PathLike[str] | None = None,
    diff: bool = False,
    force: bool = False,
    device: str | None = None,
    dynamic_shapes: bool | None = None,
    chip: str | None = None,
    torch_version: str | None = None,
    table: str | os.PathLike[str] | None = None,
    exclude: Iterable[str] = (),
    source_python: str | os.PathLike[str] | None = None,
    leave: Iterable[str] = (),
    carry: Iterable[str] = (),
    progress: Progress | None = None,
) -> Conversion:
    """Port a file or a tree into the folder `output`. Options are those of `check`.

    With `diff`, nothing is written and the result holds the edits. Files that were edited in
    `output` are kept, with a finding, unless `force` is set.
    """
    source = _input(path)
    if output is None and not diff:
        raise TorchferryError("no output folder: pass -o OUT, or --diff to only see the edits")
    folder = None if output is None else Path(os.path.realpath(output))
    if folder and (source.is_relative_to(folder) if source.is_dir() else source.parent == folder):
        raise TorchferryError(f"the output folder {output} holds the input; choose another folder")
    if folder and folder.is_relative_to(source) and _is_foreign(folder):
        raise TorchferryError(f"{output} is a part of the input; choose a new or empty folder")
    given = Given(
        to, device, dynamic_shapes, chip, torch_version, table, exclude, source_python, leave, carry
    )
    return _run(source, given, folder, progress, diff, force)


def convert_source(text: str, target: str) -> tuple[str, list[Finding]]:
    """Convert the text of a file that will lie beside the package from `write_support`."""
    project = Project({"<source>": outline(text)}, lambda path: b"", TORCH_LIBRARIES)
    around = Surroundings(meets_tensors=bool(project.meets_tensors))
    converter = FileConverter("<source>", Options(target), around)
    converted = converter.python(text.encode())
    return converted.content.decode() if converted.content else text, sorted(converted.findings)


def write_support(out: Path, target: str) -> None:
    """Put the support package into the folder `out`."""
    _write_support(Output(out.resolve(), force=True), target, SUPPORT_NAME, {})


def _write_support(output: Output, target: str, package: str, written: dict[str, Written]) -> None:
    for path, file in package_files(target, load_target(target).package):
        written[f"{package}/{path}"] = output.write(f"{package}/{path}", file)


def _is_foreign(folder: Path) -> bool:
    return folder.is_dir() and any(folder.iterdir()) and not (folder / FILE_NAME).exists()


def _input(path: str | os.PathLike[str]) -> Path:
    if not os.path.exists(path):
        raise TorchferryError(f"{os.fspath(path)} does not exist")
    given = Path(path)
    return given.resolve() if given.is_dir() else given.parent.resolve() / given.name


def _run(
    source: Path,
    given: Given,
    folder: Path | None,
    progress: Progress | None,
    wants_diff: bool = False,
    force: bool = False,
) -> Conversion:
    options, home = load_options(source, given)
    target = load_target(options.to)
    target.check_options(options)
    tree = Tree(source, folder, options.exclude, home)
    if source.is_file() and any(entry.kind in ("data", "link") for entry in tree.entries):
        raise TorchferryError(f"{source} is neither a Python file nor a notebook")
    output = Output(folder, force) if folder and not wants_diff else None
    job, selection = Job.prepare(tree, options, output, wants_diff)
    job = replace(job, libraries=WithinProject(selection))
    libraries, pins = carrying.listed(selection), output.pins if output else {}
    findings, changed, diffs = tree.findings, [], []
    sites: Counter[tuple[str, Outcome]] = Counter()
    written: dict[str, Written] = {}
    package, needs_support, is_complete = None, False, False
    try:
        for count, done in enumerate(job.run(tree.entries), 1):
            findings += done.converted.findings
            sites.update(done.converted.sites)
            changed += [done.path] * done.is_changed
            needs_support |= done.converted.needs_support
            diffs.append(done.diff)
            if done.written:
                written[done.path] = done.written
            if progress:
                progress(count, len(tree.entries))
        if output:
            libraries, about_libraries = carrying.write(
                selection, target.name, job.package, job.package, output, written, force, progress
            )
            findings += about_libraries
            pins = {each.name: each.version for each in libraries}
        if output and (needs_support or libraries):
            package = job.package
            _write_support(output, target.name, package, written)
        is_complete = True
    finally:
        if output and (written or is_complete):
            digests = {path: each.digest for path, each in written.items()}
            output.finish(Manifest(target.name, package, digests, options.chip, pins), is_complete)
    message = "The output's copy holds changes of yours and was kept. Pass --force to overwrite it."
    findings = [
        each for each in target.review(findings, options) if each.code not in options.ignore
    ]
    findings += [
        about_file(path, "edited-output", message) for path in written if written[path].kept
    ]
    return Conversion(
        target=target.name,
        findings=tuple(sorted(set(findings), key=lambda each: (each.path, each.cell, each))),
        usage=tuple(
            Usage(api, sites[api, "direct"], sites[api, "support"], sites[api, "manual"])
            for api in sorted({api for api, _ in sites})
        ),
        files=sum(entry.kind in ("python", "notebook") for entry in tree.entries),
        changed=tuple(changed),
        diff="".join(diffs),
        libraries=libraries,
    )
