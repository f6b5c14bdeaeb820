"""Fork servers, from which further runs of a side start without importing its framework again."""

import contextlib
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from torchferry.verification.sides import ENVIRONMENT, Tree
from torchferry.workers.process import ForkServer

# Elsewhere, a process that has loaded a framework is not safe to fork.
CAN_FORK = sys.platform == "linux"
PRELOAD = {
    None: ["torch", "torch.utils._python_dispatch"],
    "paddle": ["paddle"],
    "mindspore": ["mindspore"],
}
# PyTorch's optimizers import this, which takes seconds.
FOR_SCRIPTS = ["torch._dynamo"]
_standing: dict[tuple[str, str | None], ForkServer] = {}


def _start(python: str, target: str | None, scratch: Path, script: bool) -> ForkServer:
    modules = PRELOAD[target] + FOR_SCRIPTS * (script and target is None)
    return ForkServer(python, modules, scratch, {**ENVIRONMENT, "TORCHDYNAMO_DISABLE": "1"})


def served(tree: Tree, scratch: Path, script: bool, exits: contextlib.ExitStack) -> Tree:
    """The original may run many times, so it gets a server. A port runs as it will be used."""
    server = _standing.get((tree.python, tree.target))
    if server is None and tree.target is None and CAN_FORK:
        server = _start(tree.python, None, scratch, script)
        exits.callback(server.close)
    return replace(tree, server=server)


@contextlib.contextmanager
def standing(*targets: str) -> Iterator[None]:
    """For sweeps and tests: every `verify` in here forks PyTorch and these targets."""
    with tempfile.TemporaryDirectory(prefix="torchferry-") as folder:
        keys = [(sys.executable, target) for target in (None, *targets) if CAN_FORK]
        keys = [key for key in keys if key not in _standing]
        try:
            _standing.update((key, _start(*key, Path(folder), True)) for key in keys)
            yield
        finally:
            for key in keys:
                _standing.pop(key).close()
