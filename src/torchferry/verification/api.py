"""The `verify` function: checks its arguments, and starts the two sides."""

import ast
import contextlib
import math
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from torchferry.errors import TorchferryError
from torchferry.manifest import read_manifest
from torchferry.targets.npu.recorded import audit_calls
from torchferry.verification.compare import TOLERANCES, TRAINING_TOLERANCES, Ruler
from torchferry.verification.inputs import SYNTAX, Inputs
from torchferry.verification.model import ModelComparison
from torchferry.verification.result import Side, Step, Verification
from torchferry.verification.script import ScriptComparison
from torchferry.verification.sides import SideRun, Tree
from torchferry.verification.verdict import Verdict
from torchferry.verification.weights import read_weights
from torchferry.verification.worker.frameworks import FRAMEWORKS
from torchferry.verification.workspace import Workspace

PathLike = str | os.PathLike[str]


def verify(
    source: PathLike,
    port: PathLike,
    *,
    model: str | None = None,
    inputs: Sequence[str] = (),
    axes: Mapping[str, Sequence[int]] | None = None,
    weights: PathLike | None = None,
    script: PathLike | None = None,
    arguments: Sequence[str] = (),
    steps: int | None = None,
    link: Sequence[PathLike] = (),
    python: PathLike | None = None,
    tolerance: float | None = None,
    timeout: float | None = None,
    on_step: Callable[[Step], None] | None = None,
) -> Verification:
    """Runs the PyTorch code in `source` and the port that `convert` made of it, and compares them.

    Give either `model`, with `inputs`, `axes` and `weights`, or `script`, with `arguments`, `steps`
    and `link`; they are spelled as on the command line. `python` is the port's interpreter.
    A mismatch, crash or hang is in the result. Raises TorchferryError if nothing could be run.
    """
    if (model is None) == (script is None):
        raise TorchferryError("give either --model or --script")
    if model is None:
        _refuse("--model", {"--input": inputs, "--axis": axes, "--weights": weights})
    else:
        _refuse("--script", {"ARGS": arguments, "--steps": steps is not None, "--link": link})
    for name, value in (("--steps", steps), ("--tolerance", tolerance), ("--timeout", timeout)):
        if value is not None and not 0 < value < math.inf:
            raise TorchferryError(f"{name} must be a positive number")
    trees = _trees(Path(source), Path(port), python)
    with (
        tempfile.TemporaryDirectory(prefix="torchferry-") as folder,
        contextlib.ExitStack() as exits,
    ):
        run = _Run(trees, Path(folder).resolve(), exits, tolerance, timeout)
        if model is not None:
            listed = [inputs] if isinstance(inputs, str) else inputs
            return run.model(model, Inputs(listed, axes or {}), weights)
        assert script is not None
        return run.script(Path(script), arguments, steps, link, on_step)


def _refuse(owner: str, options: dict[str, object]) -> None:
    if given := [name for name, value in options.items() if value]:
        raise TorchferryError(f"{given[0]} goes with {owner}")


def _trees(source: Path, port: Path, python: PathLike | None) -> dict[Side, Tree]:
    if not source.exists():
        raise TorchferryError(f"{source} does not exist")
    manifest = read_manifest(port)
    if manifest.target not in FRAMEWORKS:
        raise TorchferryError(f"{port} is a port to {manifest.target!r}, which cannot be verified")
    root = (source if source.is_dir() else source.parent).resolve()
    if root == port.resolve():
        raise TorchferryError("SRC and OUT are the same folder; SRC is the PyTorch original")
    interpreter = sys.executable if python is None else shutil.which(python)
    if interpreter is None:
        raise TorchferryError(f"--python: {python} is not a program")
    # Not resolved: a virtual environment's interpreter is a link to the one outside it.
    interpreter = os.path.abspath(interpreter)
    return {
        "original": Tree(root, sys.executable),
        "port": Tree(
            port.resolve(), interpreter, manifest.target, manifest.support_folder, manifest.chip
        ),
    }


@dataclass
class _Run:
    trees: dict[Side, Tree]
    scratch: Path
    exits: contextlib.ExitStack
    tolerance: float | None
    timeout: float | None

    def model(self, spelling: str, inputs: Inputs, weights: PathLike | None) -> Verification:
        module, expression = _parse_model(spelling)
        if not inputs.count:
            raise TorchferryError(f"--model needs an --input for each argument: {SYNTAX}")
        checkpoint = None if weights is None else read_weights(Path(weights))
        workers = [self._start(tree, {}) for tree in self.trees.values()]
        verdict, ruler = self._begin(
            spelling, module.replace(".", "/") + ".py", TOLERANCES, workers
        )
        comparison = ModelComparison(workers[0], workers[1], inputs, ruler, verdict)
        comparison.run(module, expression, checkpoint)
        return self._end(verdict, ruler, workers)

    def script(
        self,
        path: Path,
        arguments: Sequence[str],
        steps: int | None,
        link: Sequence[PathLike],
        on_step: Callable[[Step], None] | None,
    ) -> Verification:
        source, port = (tree.root for tree in self.trees.values())
        script = _script_in(source, port, path)
        linked = [Path(os.path.abspath(source / name)) for name in link]
        for missing in (name for name in linked if not name.exists()):
            raise TorchferryError(f"--link: {missing} does not exist")
        linked += [port / name.relative_to(source) for name in linked if source in name.parents]
        workspace = Workspace(self.scratch, source, port, linked)

        def start(side: Side, **changes: int) -> SideRun:
            root, redirected = workspace.make(side == "port", arguments)
            job = {"script": script, "arguments": redirected, **changes}
            return self._start(replace(self.trees[side], root=root), job)

        def launch(side: Side, **changes: int) -> SideRun:
            worker = start(side, **changes)
            worker.wait_until_ready()
            return worker

        workers = [start(side) for side in self.trees]
        verdict, ruler = self._begin(script, script, TRAINING_TOLERANCES, workers)
        ScriptComparison(workers[0], workers[1], launch, ruler, verdict, on_step).run(steps)
        return self._end(verdict, ruler, workers)

    def _start(self, tree: Tree, job: dict[str, Any]) -> SideRun:
        job = {**job, "port_target": self.trees["port"].target}
        return self.exits.enter_context(SideRun(tree, job, self.scratch, self.timeout))

    def _begin(
        self, subject: str, entry: str, table: dict[str, float], workers: list[SideRun]
    ) -> tuple[Verdict, Ruler]:
        result = Verification(subject, self.trees["port"].target or "")
        for worker in workers:
            worker.wait_until_ready()
            result.frameworks[worker.tree.side] = worker.framework
        return Verdict(result, entry), Ruler(table, self.tolerance, result.target)

    def _end(self, verdict: Verdict, ruler: Ruler, workers: list[SideRun]) -> Verification:
        result = verdict.result
        result.tolerances = ruler.used
        if result.status != "failed":
            for worker in workers:
                result.findings += worker.finish() if worker.running else []
                result.findings += audit_calls(worker.calls, self.trees["port"].chip)
        return result


def _parse_model(spelling: str) -> tuple[str, str]:
    """The dotted name of the module, and the expression to evaluate in it."""
    module, colon, expression = spelling.partition(":")
    module = module.removesuffix(".py").removeprefix("./").replace("/", ".")
    if not colon or not all(module.split(".")):
        raise TorchferryError(
            f"--model {spelling!r}: expected MODULE:CALLABLE, as in net:build or 'net:Net(width=8)'"
        )
    try:
        ast.parse(expression.strip(), mode="eval")
    except SyntaxError as error:
        raise TorchferryError(f"--model: {expression!r} is not Python: {error.msg}") from None
    return module, expression.strip()


def _script_in(source: Path, port: Path, path: Path) -> str:
    """The script's path from the root of both trees. It may be given from there or from here."""
    candidates = (Path(os.path.abspath(source / path)), path.resolve())
    inside = [each for each in candidates if each.is_file() and each.is_relative_to(source)]
    if not inside:
        raise TorchferryError(f"--script: there is no {path} in {source}")
    script = inside[0].relative_to(source)
    if not (port / script).is_file():
        raise TorchferryError(f"--script: the port {port} has no {script}")
    return script.as_posix()
