"""What the built-in layers are put together from."""

from typing import Any, Optional, Sequence, Tuple

from ... import _backend as B
from ..._ops.creation import full
from ..parameter import Parameter
from .module import Module


def new_parameter(shape: Sequence[int], device: Any, dtype: Any, wanted: Any = True) -> Any:
    """Zeros, or None if the layer goes without."""
    return Parameter(new_tensor(shape, 0.0, device, dtype)) if wanted else None


def new_tensor(shape: Sequence[int], value: Any, device: Any, dtype: Optional[B.DType]) -> B.Tensor:
    return full(tuple(shape), value, device=device, dtype=dtype)


def listed(module: Any, *names: str) -> str:
    return ", ".join(f"{name}={getattr(module, name)}" for name in names)


def unusual(module: Any, **defaults: Any) -> str:
    """Those settings that differ from their defaults, each after a comma."""
    changed = [name for name, usual in defaults.items() if getattr(module, name) != usual]
    return ", " + listed(module, *changed) if changed else ""


class Layer(Module):
    """A layer whose `repr` shows the attributes named in `_shown`."""

    _shown: Tuple[str, ...] = ()

    def __init__(self, **settings: Any) -> None:
        super().__init__()
        for name, value in settings.items():
            setattr(self, name, value)

    def extra_repr(self) -> str:
        return listed(self, *self._shown)
