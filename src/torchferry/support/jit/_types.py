"""`torch.jit.isinstance`, which looks inside containers."""

import builtins
from typing import Any, Union


def isinstance(obj: Any, target_type: Any) -> bool:
    if builtins.isinstance(target_type, tuple):
        return any(isinstance(obj, each) for each in target_type)
    origin = getattr(target_type, "__origin__", None)
    inner: Any = getattr(target_type, "__args__", ())
    if origin is None or origin is Union:
        return (
            isinstance(obj, inner)
            if inner
            else target_type is Any or builtins.isinstance(obj, target_type)
        )
    if not builtins.isinstance(obj, origin):
        return False
    if origin is tuple:
        return len(obj) == len(inner) and all(map(isinstance, obj, inner))
    if origin is dict and not all(isinstance(value, inner[1]) for value in obj.values()):
        return False
    return all(isinstance(item, inner[0]) for item in obj)
