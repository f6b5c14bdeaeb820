"""The libraries' part in one `check` or `convert`."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from torchferry.codes import about_file
from torchferry.findings import Finding
from torchferry.libraries.converting import converted
from torchferry.libraries.environment import canonical
from torchferry.libraries.folder import fill
from torchferry.libraries.selection import TENSORBOARD_LIBRARY, Selection
from torchferry.manifest import FILE_NAME
from torchferry.rewrite.output import Output, Written

# Both are within the runtime's folder.
FOLDER = "libraries"
INDEX = "_libraries/carried.json"
REQUIREMENTS = "ferry-requirements.txt"
_FORMAT = 1
_FRAMEWORKS = {"paddle": "paddlepaddle", "mindspore": "mindspore"}


@dataclass(frozen=True)
class Carried:
    """`unsupported` counts the library's sites that raise if they run; `check` leaves it None."""

    name: str
    version: str
    unsupported: int | None = None


def listed(selection: Selection) -> tuple[Carried, ...]:
    return tuple(Carried(name, each.version) for name, each in sorted(selection.carried.items()))


def write(
    selection: Selection,
    target: str,
    package: str,
    runtime: str,
    output: Output,
    written: dict[str, Written],
    force: bool,
    progress: Callable[[int, int], None] | None,
) -> tuple[tuple[Carried, ...], list[Finding]]:
    """Put the libraries into the folder `runtime` of the output, which imports as `package`."""
    results = {
        each: converted(selection.carried[each.name], target, package, progress)
        for each in listed(selection)
    }
    edited = fill(output.folder / runtime / FOLDER, results.values(), force)
    if results:
        written[f"{runtime}/{INDEX}"] = output.write(f"{runtime}/{INDEX}", _index(selection))
        written[REQUIREMENTS] = output.write(REQUIREMENTS, _requirements(selection, target))
    message = "This library file holds changes of yours and was kept. Pass --force to overwrite it."
    findings = [about_file(f"{runtime}/{FOLDER}/{p}", "edited-output", message) for p in edited]
    carried = (replace(each, unsupported=len(result.gaps)) for each, result in results.items())
    return tuple(carried), [*findings, *_changed_versions(selection, output.pins)]


def _index(selection: Selection) -> bytes:
    """What the runtime reads to find the libraries. It outlives their folder."""
    modules = [*selection.modules]
    modules += ["_torch_tensorboard"] * (TENSORBOARD_LIBRARY in selection.carried)
    content = {"version": _FORMAT, "modules": sorted(modules), "absent": selection.absent}
    return json.dumps(content, indent=1).encode() + b"\n"


def _requirements(selection: Selection, target: str) -> bytes:
    lines = {line for line in selection.requirements if canonical(line) not in selection.carried}
    head = (
        "# What this port and its carried libraries need. Install it with `pip install -r`.\n"
        "# For an accelerator, put its build of the framework in the first line's place.\n"
    )
    ordered = [_FRAMEWORKS[target], *sorted({"numpy", *lines}, key=str.lower)]
    return (head + "".join(f"{line}\n" for line in ordered)).encode()


def _changed_versions(selection: Selection, pins: dict[str, str]) -> Iterator[Finding]:
    for name, library in selection.carried.items():
        if pins.get(name, library.version) != library.version:
            wanted = "torch" if name == TENSORBOARD_LIBRARY else name
            message = (
                f"The port was made with {wanted} {pins[name]}, and now has the installed"
                f" {library.version}. Run `verify`, or go back with"
                f" `pip install {wanted}=={pins[name]}` and convert again."
            )
            yield about_file(FILE_NAME, "library-version", message)
