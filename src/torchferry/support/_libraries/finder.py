"""Makes the carried libraries import under their usual names, ahead of any installed copy."""

import contextlib
import importlib
import importlib.util
import json
import os
import pkgutil
import sys
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any, Callable, Dict, Iterable, Optional, Set

from .._build import LIBRARIES

RUNTIME = __name__.rsplit(".", 2)[0]
_FOLDER = os.path.join(os.path.abspath(sys.modules[RUNTIME].__path__[0]), "libraries")
carried: Set[str] = set()
# Libraries that need PyTorch and were not converted.
absent: Set[str] = set()


def activate() -> None:
    try:
        index = json.loads(pkgutil.get_data(RUNTIME, "_libraries/carried.json") or b"")
    except OSError:
        if LIBRARIES:
            raise ImportError(
                f"this port carries {LIBRARIES}, but was copied or installed without them. Keep"
                f" every file under {os.path.dirname(_FOLDER)}, and not only the Python files"
            ) from None
        return
    carried.update(index["modules"])
    absent.update(index["absent"])
    # The framework may have loaded an installed copy for itself, which it then keeps.
    for name in [name for name in sys.modules if name.partition(".")[0] in carried]:
        del sys.modules[name]
    sys.meta_path.insert(0, _Finder())
    if sys.modules.get("torch", sys) is None:
        _tell_scipy_that_torch_is_blocked()


def _tell_scipy_that_torch_is_blocked() -> None:
    """`sys.modules["torch"] = None` is Python's way to block an import, and SciPy trips over it.

    It takes the entry for a module, so `import scipy.stats` fails, and libraries import that.
    """
    with contextlib.suppress(ImportError, AttributeError):
        helpers: Any = importlib.import_module("scipy._lib.array_api_compat.common._helpers")
        is_subclass = helpers._issubclass_fast
        helpers._issubclass_fast = lambda cls, module, name: (
            sys.modules.get(module) is not None and is_subclass(cls, module, name)
        )


def tensorboard_part(name: str) -> ModuleType:
    if "_torch_tensorboard" not in carried:
        raise ModuleNotFoundError(
            "torch.utils.tensorboard is not in this port. Convert again where PyTorch and"
            " TensorBoard are installed.",
            name="tensorboard",
        )
    return importlib.import_module(f"_torch_tensorboard.{name}")


class _Finder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Optional[ModuleSpec]:
        root = name.partition(".")[0]
        if root not in carried:
            return None
        patch = _patches(root).get(name)
        if name != root and patch is None:
            return None
        spec = PathFinder.find_spec(name, [_FOLDER] if name == root else path)
        if spec is None and name == root:
            raise ModuleNotFoundError(
                f"This port's converted copy of {name} is not in {_FOLDER}. Run `torchferry"
                " convert` again to make it.",
                name=name,
            )
        if spec and patch:
            spec.loader = _Patching(spec.loader, patch)  # type: ignore[assignment]
        return spec

    def find_distributions(self, context: Any = None) -> Iterable[Any]:
        from importlib.metadata import DistributionFinder, MetadataPathFinder

        if context is not None and context.path is not sys.path:
            return ()
        here = DistributionFinder.Context(name=getattr(context, "name", None), path=[_FOLDER])
        return MetadataPathFinder().find_distributions(here)


class _Patching:
    """A loader that applies a recipe to the module as soon as it has run."""

    def __init__(self, loader: Any, patch: Callable[[ModuleType], None]) -> None:
        self._loader, self._patch = loader, patch

    def exec_module(self, module: ModuleType) -> None:
        self._loader.exec_module(module)
        self._patch(sys.modules[module.__name__])

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_loader"), name)


def _patches(library: str) -> Dict[str, Callable[[ModuleType], None]]:
    recipe = f"{__package__}.recipes.{library}"
    return importlib.import_module(recipe).PATCHES if importlib.util.find_spec(recipe) else {}
