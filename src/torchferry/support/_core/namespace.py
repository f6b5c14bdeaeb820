"""Makes a module behave as one of PyTorch's namespaces."""

import importlib
import importlib.util
import types
from typing import Any, Dict

from .._build import LEFT_OUT
from .operations import Operation

_ROOT = __name__.rsplit(".", 2)[0]


def _belongs(name: str, value: Any, namespace: str) -> bool:
    if isinstance(value, types.ModuleType):
        return value.__name__ == f"{namespace}.{name}"
    owner = getattr(value, "__module__", None)
    return not isinstance(owner, str) or owner.split(".")[0] not in _FOREIGN


_FOREIGN = {"typing", "collections", "functools", "itertools", "contextlib", "__future__", "abc"}


def seal(names: Dict[str, Any]) -> None:
    """Call last in a namespace's `__init__.py`, with `globals()`.

    Gives operations their public names, keeps the topic files' own imports out of
    `from namespace import *`, and loads submodules on first use, since `torch.optim` works after a
    bare `import torch`.
    """
    namespace = names["__name__"]
    for name, value in names.items():
        if isinstance(value, Operation) and not value.is_named:
            own = value.__name__
            value.named(own if names.get(own) is value else name, namespace)

    def load_submodule(name: str) -> Any:
        if not name.startswith("__") and importlib.util.find_spec(f"{namespace}.{name}"):
            return importlib.import_module(f"{namespace}.{name}")
        original = "torch" + namespace[len(_ROOT) :]
        if namespace == _ROOT and name in LEFT_OUT:
            raise AttributeError(
                f"torch.{name} was not copied into this port, as no file in it used that. Run"
                " `torchferry convert` again: a port with a file of yours gets the whole runtime"
            )
        raise AttributeError(f"{original}.{name} has no counterpart in this port")

    names["__all__"] = [
        name for name, value in names.items() if name[0] != "_" and _belongs(name, value, namespace)
    ]
    names["__getattr__"] = load_submodule
