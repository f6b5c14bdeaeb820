"""`torch.overrides`. Tensors cannot be subclassed in a port, so nothing is ever overridden."""

from typing import Any

from ._core.arguments import is_tensor as is_tensor_like  # noqa: F401
from ._core.errors import refuse as _refuse


def has_torch_function(*values: Any) -> bool:
    return False


has_torch_function_unary = has_torch_function
has_torch_function_variadic = has_torch_function


def handle_torch_function(*args: Any, **kwargs: Any) -> Any:
    _refuse("torch.overrides.handle_torch_function", "__torch_function__ is not ported.")
