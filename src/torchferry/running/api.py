"""The command that runs a script or a module on the target."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from torchferry.errors import TorchferryError
from torchferry.running.snapshot import current_snapshot
from torchferry.settings import Given, load_options

PathLike = str | os.PathLike[str]
_BOOT = Path(__file__).with_name("boot")
_MARKERS = (".git", "pyproject.toml", "setup.py", "setup.cfg", "requirements.txt")


class Launch(NamedTuple):
    """`remark` is what the user should know before the program starts, if anything."""

    command: list[str]
    environment: dict[str, str]
    remark: str


def run(
    program: PathLike,
    arguments: Sequence[str] = (),
    *,
    to: str | None = None,
    module: bool = False,
    python: PathLike | None = None,
    project: PathLike | None = None,
    exclude: Iterable[str] = (),
    source_python: PathLike | None = None,
    leave: Iterable[str] = (),
    carry: Iterable[str] = (),
) -> int:
    """Run a script on the target, or with `module` a module, and return its exit status.

    `python` is the interpreter that has the target, and `project` the folder to convert.
    """
    given = Given(to, None, None, None, None, None, exclude, source_python, leave, carry)
    launch = prepare(os.fspath(program), arguments, module, python, project, given)
    sys.stderr.write(launch.remark)
    return subprocess.run(launch.command, env=launch.environment).returncode


def prepare(
    program: str,
    arguments: Sequence[str],
    is_module: bool,
    python: PathLike | None,
    project: PathLike | None,
    given: Given,
) -> Launch:
    interpreter = sys.executable if python is None else shutil.which(python)
    if interpreter is None:
        raise TorchferryError(f"--python: {python} is not a program")
    script = None if is_module else Path(program).resolve()
    if script and not script.is_file():
        raise TorchferryError(f"{program} is not a file; name a script, or a module after -m")
    root = Path(project).resolve() if project else _project_of(script)
    if not root.is_dir():
        raise TorchferryError(f"--project: {project} is not a folder")
    options, home = load_options(root, given)
    file, snapshot = current_snapshot(root, options, home)
    if script and str(script) not in snapshot["files"]:
        raise TorchferryError(
            f"{program} is not among the Python files of the project {root}: it lies outside, is"
            " excluded, or is in a folder that Git ignores. Name its folder with --project"
        )
    search = filter(None, [str(_BOOT), os.environ.get("PYTHONPATH")])
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(search), "TORCHFERRY_RUN": str(file)}
    start = ["-m"] if is_module else [str(_BOOT / "_torchferry_script.py")]
    problems = sum(each["problems"] for each in snapshot["files"].values())
    remark = (
        f"torchferry: the project has {problems} finding{'s' * (problems != 1)}; see"
        f" `torchferry check {os.path.relpath(root)} --to {options.to}`\n"
    )
    return Launch([interpreter, *start, program, *arguments], environment, remark * bool(problems))


def _project_of(script: Path | None) -> Path:
    """The nearest folder that looks like the top of a project, from the working one upwards."""
    too_wide = {Path.home(), *Path.home().parents}
    start = Path.cwd()
    if script and (not script.is_relative_to(start) or start in too_wide):
        start = script.parent
    folders = [start, *(each for each in start.parents if each not in too_wide)]
    outside_packages = [each for each in folders if not (each / "__init__.py").exists()]
    marked = (each for each in folders if any((each / name).exists() for name in _MARKERS))
    return next(marked, None) or next(iter(outside_packages), start)
