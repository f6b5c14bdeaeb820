"""Rebuild src/torchferry/scan/torch_names.txt from the installed PyTorch.

python scripts/torch_names.py
"""

import importlib
import sys
import types
import warnings
from pathlib import Path

import torch

TABLE = Path(__file__).parent.parent / "src/torchferry/scan/torch_names.txt"
# An object that several of these hold is known by the first.
PUBLIC = """
    torch torch.nn torch.nn.functional torch.nn.init torch.nn.utils torch.nn.utils.rnn
    torch.nn.parallel torch.nn.modules.utils torch.nn.modules.batchnorm torch.nn.modules.conv
    torch.nn.modules.loss torch.nn.common_types torch.optim torch.optim.lr_scheduler
    torch.optim.swa_utils torch.utils.data torch.utils.checkpoint torch.autograd
    torch.autograd.function torch.amp torch.cuda torch.cuda.amp torch.distributed
    torch.distributions torch.linalg torch.fft torch.special torch.jit torch.hub torch.random
"""
DEEP = """
    torch.nn torch.optim torch.utils.data torch.utils.checkpoint torch.autograd torch.amp
    torch.cuda.amp torch.distributions torch.functional torch.serialization torch._tensor
    torch.distributed.distributed_c10d torch.jit._script torch.types torch._C._nn torch._VF
"""


def members(module: types.ModuleType) -> dict[str, object]:
    found = dict(vars(module))
    if module.__name__ == "torch._VF":
        found = {name: getattr(module, name) for name in dir(torch._C._VariableFunctions)}
    return {name: value for name, value in found.items() if not name.startswith("__")}


def usual_names() -> dict[tuple[int, str], str]:
    usual: dict[tuple[int, str], str] = {}
    for path in PUBLIC.split():
        for name, value in members(importlib.import_module(path)).items():
            usual.setdefault((id(value), name), f"{path}.{name}")
    return usual


def is_foreign(value: object) -> bool:
    """A module's own imports, such as `math`, which leak through `*` and have no counterpart."""
    home = (
        value.__name__ if isinstance(value, types.ModuleType) else getattr(value, "__module__", "")
    )
    return str(home).partition(".")[0] in {*sys.stdlib_module_names, "numpy", "typing_extensions"}


def row(path: str, usual: dict[tuple[int, str], str]) -> str:
    module = sys.modules[path]
    found = members(module)
    public = [name for name in found if name[0] != "_" and not is_foreign(found[name])]
    entries = sorted(set(getattr(module, "__all__", public)))
    for name, value in sorted(found.items()):
        is_module = isinstance(value, types.ModuleType)
        other = value.__name__ if is_module else usual.get((id(value), name), "")
        is_torchs = is_module or str(getattr(value, "__module__", "")).startswith("torch")
        if other.partition(".")[0] == "torch" and other != f"{path}.{name}":
            entries += [f"{name}={other}"] * (
                is_torchs or isinstance(value, types.BuiltinFunctionType)
            )
    return f"{path}: {' '.join(entries)}\n" if entries else ""


def main() -> None:
    warnings.simplefilter("ignore")
    usual = usual_names()
    prefixes = tuple(path + "." for path in DEEP.split())
    paths = {*PUBLIC.split(), *(path for path in sys.modules if (path + ".").startswith(prefixes))}
    title = f"# The names of PyTorch {torch.__version__.split('+')[0]}, by scripts/torch_names.py\n"
    TABLE.write_text(title + "".join(row(path, usual) for path in sorted(paths)), encoding="utf-8")


if __name__ == "__main__":
    main()
