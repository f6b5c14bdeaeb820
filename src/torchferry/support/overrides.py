"""`torch.overrides`."""

from typing import Any, Iterable, Set

from ._core import overriding as _overriding
from ._core.arguments import is_tensor as _is_tensor
from ._core.overriding import TorchFunctionMode  # noqa: F401


def is_tensor_like(inp: Any) -> bool:
    return _is_tensor(inp) or hasattr(inp, "__torch_function__")


def has_torch_function(values: Iterable[Any]) -> bool:
    return bool(_overriding.overriding(values)) or _overriding.has_open_mode()


def has_torch_function_variadic(*values: Any) -> bool:
    return has_torch_function(values)


has_torch_function_unary = has_torch_function_variadic


def handle_torch_function(public_api: Any, relevant_args: Any, *args: Any, **kwargs: Any) -> Any:
    return _overriding.ask(public_api, _overriding.overriding(relevant_args), args, kwargs)


def get_default_nowrap_functions() -> Set[Any]:
    """In PyTorch these read `grad` and `_base`. Attributes are not overridden here."""
    return set()
