"""The arithmetic of weight and spectral normalisation, for both of PyTorch's interfaces."""

from typing import Any, Optional

from ... import _backend as B
from ..._core import draws, views
from ..._core.arguments import count_of
from ..._core.grad_mode import no_grad
from ..._ops.norms import norm_except_dim
from ..._ops.reshaping import movedim
from .. import functional as F
from ..functional._shared import swap
from ..parameter import is_lazy


def lengths(weight: B.Tensor, dim: Optional[int]) -> B.Tensor:
    return norm_except_dim(weight, 2, -1 if dim is None else dim)


def rescaled(direction: B.Tensor, length: B.Tensor, dim: Optional[int]) -> B.Tensor:
    return direction * (length / lengths(direction, dim))


def output_axis(module: Any, dim: Optional[int]) -> int:
    from ..modules.conv import _ConvTransposeNd  # The layers import this package.

    return int(isinstance(module, _ConvTransposeNd)) if dim is None else dim


def check_iterations(count: int) -> int:
    if count <= 0:
        raise ValueError(f"Expected n_power_iterations to be positive, but got {count}")
    return count


def as_matrix(weight: B.Tensor, dim: int) -> B.Tensor:
    rows = B.shape(weight)[dim]
    return B.reshape(movedim(weight, dim, 0), (rows, count_of(weight) // rows))


def random_direction(size: int, like: B.Tensor, eps: float) -> B.Tensor:
    return F.normalize(draws.normal((size,), B.dtype(like), device=like), dim=0, eps=eps)


def power_iteration(
    matrix: B.Tensor, vectors: Any, count: int, eps: float, left_first: bool
) -> None:
    """Moves the pair of `vectors`, in place, towards the leading singular vectors."""
    left, right = vectors
    with no_grad():
        updates = [(left, matrix, right), (right, swap(matrix, 0, 1), left)]
        for target, factor, source in updates[:: 1 if left_first else -1] * count:
            views.write(target, F.normalize(factor @ source, dim=0, eps=eps), True)


def singular_value(matrix: B.Tensor, left: B.Tensor, right: B.Tensor) -> B.Tensor:
    # Copies, since the next forward pass may move the vectors before this one's backward pass.
    return B.clone(left) @ (matrix @ B.clone(right))


def remove_hook(module: Any, kind: Any, name: str) -> Any:
    """Turns `name`, which a forward pre-hook of that class computes, back into a parameter."""
    for key, hook in module._forward_pre_hooks.items():
        if isinstance(hook, kind) and hook.name == name:
            hook.remove(module)
            del module._forward_pre_hooks[key]
            return module
    raise ValueError(f"{kind.__name__} of '{name}' not found in {module}")


def check_plain_parameter(module: Any, name: str, api: str) -> B.Tensor:
    weight = getattr(module, name)
    if name not in module._parameters or weight is None or is_lazy(weight):
        raise RuntimeError(
            f"{api} needs '{name}' to be an initialised parameter, not yet normalised"
        )
    return weight
