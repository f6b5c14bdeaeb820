"""Finds what implements each of PyTorch's tensor methods."""

import functools
import importlib
from typing import Any, Callable, Dict, Optional

from .. import _backend as B
from .._core import views
from .._core.errors import refuse
from . import conversions, gradients, shapes, writes
from .names import METHODS, OWN_METHODS
from .operators import OPERATORS

Method = Callable[..., Any]
_root = importlib.import_module(__name__.rsplit(".", 2)[0])
_OWN: Dict[str, Method] = {
    **{
        name: value
        for module in (conversions, gradients, shapes, writes)
        for name, value in vars(module).items()
        if name in OWN_METHODS and callable(value)
    },
    **conversions.CASTS,
    **OPERATORS,
}


def function_named(name: str) -> Optional[Method]:
    found = getattr(_root, name, None)
    return found if callable(found) else None


def in_place(function: Method) -> Method:
    def method(self: B.Tensor, *args: Any, **kwargs: Any) -> B.Tensor:
        return views.write_result(self, function(self, *args, **kwargs), *args, *kwargs.values())

    return method


def _implementation(name: str) -> Optional[Method]:
    found = _OWN.get(name) or function_named(name)
    if found is None and name.endswith("_"):
        plain = _implementation(name[:-1])
        return None if plain is None else in_place(plain)
    return found


@functools.lru_cache(maxsize=None)
def method_named(name: str) -> Optional[Method]:
    """None for a name that is no method in PyTorch. One that is not ported refuses when called."""
    if name not in METHODS:
        return OPERATORS.get(name)
    return _implementation(name) or (
        lambda *_, **__: refuse(f"torch.Tensor.{name}", "it is not ported. Rewrite the call.")
    )


def deferred(name: str) -> Method:
    """The method, looked up when called, so that adding it to a class imports nothing."""

    def method(self: B.Tensor, *args: Any, **kwargs: Any) -> Any:
        return method_named(name)(self, *args, **kwargs)  # type: ignore[misc]

    method.__name__ = name
    return method


def add_missing(cls: type) -> None:
    """Give a target's tensor class the methods, attributes and operators that it lacks."""
    from .attributes import PROPERTIES

    present = set(dir(cls))
    for name in METHODS - present:
        setattr(cls, name, deferred(name))
    for name in PROPERTIES.keys() - present:
        setattr(cls, name, PROPERTIES[name])
    cls._alias = None  # type: ignore[attr-defined]
