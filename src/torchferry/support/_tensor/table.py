"""Finds what implements each of PyTorch's tensor methods."""

from typing import Any, Callable, NoReturn, Optional

from .._base.errors import refuse
from .._core.operations import methods
from .names import UNPORTED_METHODS


def _refusal(name: str) -> Callable[..., NoReturn]:
    def method(*args: Any, **kwargs: Any) -> NoReturn:
        refuse(f"torch.Tensor.{name}", "it is not ported. Rewrite the call.")

    return method


REFUSALS = {name: _refusal(name) for name in UNPORTED_METHODS}


def method_named(name: str) -> Optional[Callable[..., Any]]:
    """None for a name that is no method in PyTorch. One that is not ported refuses when called."""
    return methods.get(name) or REFUSALS.get(name)
