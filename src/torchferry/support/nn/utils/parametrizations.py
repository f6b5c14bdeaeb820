"""Weight and spectral normalisation as parametrizations."""

import functools
from typing import Any, Optional, Tuple

from ... import _backend as B
from ..._core.arguments import axis_of, is_tensor
from .. import functional as F
from ..modules.module import Module
from . import _factors
from .parametrize import register_parametrization


class _WeightNorm(Module):
    def __init__(self, dim: Optional[int] = 0) -> None:
        super().__init__()
        self.dim = -1 if dim is None else dim

    def forward(self, weight_g: B.Tensor, weight_v: B.Tensor) -> B.Tensor:
        return _factors.rescaled(weight_v, weight_g, self.dim)

    def right_inverse(self, weight: B.Tensor) -> Tuple[B.Tensor, B.Tensor]:
        return _factors.lengths(weight, self.dim), weight


def _rename_hook_keys(name: str, state_dict: Any, prefix: str, *_: Any) -> None:
    """Checkpoints of the hook-based `weight_norm` load too."""
    for number, end in enumerate(("_g", "_v")):
        if prefix + name + end in state_dict:
            value = state_dict.pop(prefix + name + end)
            state_dict[f"{prefix}parametrizations.{name}.original{number}"] = value


def weight_norm(module: Any, name: str = "weight", dim: Optional[int] = 0) -> Any:
    register_parametrization(module, name, _WeightNorm(dim), unsafe=True)
    module._register_load_state_dict_pre_hook(functools.partial(_rename_hook_keys, name))
    return module


class _SpectralNorm(Module):
    _WARM_UP_ITERATIONS = 15

    def __init__(
        self, weight: B.Tensor, n_power_iterations: int = 1, dim: int = 0, eps: float = 1e-12
    ) -> None:
        super().__init__()
        self.dim, self.eps = axis_of(dim, B.ndim(weight)), eps
        self.n_power_iterations = _factors.check_iterations(n_power_iterations)
        if B.ndim(weight) > 1:
            matrix = _factors.as_matrix(weight, self.dim)
            for name, size in zip(("_u", "_v"), B.shape(matrix)):
                self.register_buffer(name, _factors.random_direction(size, weight, eps))
            self._power_method(matrix, self._WARM_UP_ITERATIONS)

    def _power_method(self, matrix: B.Tensor, count: int) -> None:
        _factors.power_iteration(matrix, (self._u, self._v), count, self.eps, True)

    def forward(self, weight: B.Tensor) -> B.Tensor:
        if B.ndim(weight) == 1:
            return F.normalize(weight, dim=0, eps=self.eps)
        matrix = _factors.as_matrix(weight, self.dim)
        if self.training:
            self._power_method(matrix, self.n_power_iterations)
        return weight / _factors.singular_value(matrix, self._u, self._v)

    def right_inverse(self, value: B.Tensor) -> B.Tensor:
        return value


def spectral_norm(
    module: Any,
    name: str = "weight",
    n_power_iterations: int = 1,
    eps: float = 1e-12,
    dim: Optional[int] = None,
) -> Any:
    weight: Any = getattr(module, name, None)
    if not is_tensor(weight):
        raise ValueError(f"Module '{module}' has no parameter or buffer with name '{name}'")
    norm = _SpectralNorm(weight, n_power_iterations, _factors.output_axis(module, dim), eps)
    return register_parametrization(module, name, norm)
