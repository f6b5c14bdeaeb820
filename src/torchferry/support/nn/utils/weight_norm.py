"""Weight normalisation through a hook, with the parameters `<name>_g` and `<name>_v`."""

from typing import Any, Optional

from ... import _backend as B
from ..._core import views
from ..parameter import Parameter
from . import _factors


class WeightNorm:
    def __init__(self, name: str, dim: Optional[int]) -> None:
        self.name, self.dim = name, -1 if dim is None else dim

    def compute_weight(self, module: Any) -> B.Tensor:
        direction, length = (getattr(module, self.name + suffix) for suffix in ("_v", "_g"))
        return _factors.rescaled(direction, length, self.dim)

    @staticmethod
    def apply(module: Any, name: str, dim: Optional[int]) -> "WeightNorm":
        weight = views.detach(_factors.check_plain_parameter(module, name, "weight_norm"))
        hook = WeightNorm(name, dim)
        delattr(module, name)
        module.register_parameter(name + "_g", Parameter(_factors.lengths(weight, dim)))
        module.register_parameter(name + "_v", Parameter(weight))
        hook(module, ())
        module.register_forward_pre_hook(hook)
        return hook

    def remove(self, module: Any) -> None:
        weight = B.detach(self.compute_weight(module))
        for suffix in ("", "_g", "_v"):
            delattr(module, self.name + suffix)
        setattr(module, self.name, Parameter(weight))

    def __call__(self, module: Any, inputs: Any) -> None:
        setattr(module, self.name, self.compute_weight(module))


def weight_norm(module: Any, name: str = "weight", dim: Optional[int] = 0) -> Any:
    WeightNorm.apply(module, name, dim)
    return module


def remove_weight_norm(module: Any, name: str = "weight") -> Any:
    return _factors.remove_hook(module, WeightNorm, name)
