"""Spectral normalisation through a hook, with `<name>_orig`, `<name>_u` and `<name>_v`."""

from typing import Any, Optional

from ... import _backend as B
from ..._core import views
from ..parameter import Parameter
from . import _factors


class SpectralNorm:
    def __init__(
        self, name: str = "weight", n_power_iterations: int = 1, dim: int = 0, eps: float = 1e-12
    ) -> None:
        self.name, self.dim, self.eps = name, dim, eps
        self.n_power_iterations = _factors.check_iterations(n_power_iterations)

    def reshape_weight_to_matrix(self, weight: B.Tensor) -> B.Tensor:
        return _factors.as_matrix(weight, self.dim)

    def compute_weight(self, module: Any, do_power_iteration: bool) -> B.Tensor:
        weight, *vectors = (getattr(module, self.name + end) for end in ("_orig", "_u", "_v"))
        matrix = self.reshape_weight_to_matrix(weight)
        if do_power_iteration:
            _factors.power_iteration(matrix, vectors, self.n_power_iterations, self.eps, False)
        return weight / _factors.singular_value(matrix, *vectors)

    @staticmethod
    def apply(module: Any, name: str, n_power_iterations: int, dim: int, eps: float) -> Any:
        weight = _factors.check_plain_parameter(module, name, "spectral_norm")
        hook = SpectralNorm(name, n_power_iterations, dim, eps)
        delattr(module, name)
        module.register_parameter(name + "_orig", weight)
        setattr(module, name, views.detach(weight))  # Initialisers still reach the weight by it.
        for end, size in zip(("_u", "_v"), B.shape(hook.reshape_weight_to_matrix(weight))):
            module.register_buffer(name + end, _factors.random_direction(size, weight, eps))
        module.register_forward_pre_hook(hook)
        return hook

    def remove(self, module: Any) -> None:
        weight = B.detach(self.compute_weight(module, False))
        for end in ("", "_orig", "_u", "_v"):
            delattr(module, self.name + end)
        module.register_parameter(self.name, Parameter(weight))

    def __call__(self, module: Any, inputs: Any) -> None:
        setattr(module, self.name, self.compute_weight(module, module.training))


def spectral_norm(
    module: Any,
    name: str = "weight",
    n_power_iterations: int = 1,
    eps: float = 1e-12,
    dim: Optional[int] = None,
) -> Any:
    SpectralNorm.apply(module, name, n_power_iterations, _factors.output_axis(module, dim), eps)
    return module


def remove_spectral_norm(module: Any, name: str = "weight") -> Any:
    return _factors.remove_hook(module, SpectralNorm, name)
