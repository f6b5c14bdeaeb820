"""Splitting nested inputs among accelerators, and joining nested outputs."""

from typing import Any, List, Sequence, Tuple

from ..._core.arguments import is_tensor
from ...utils import _pytree
from ._functions import Gather, Scatter


def scatter(inputs: Any, target_gpus: Sequence[Any], dim: int = 0) -> Any:
    leaves, spec = _pytree.tree_flatten(inputs)
    parts = [
        Scatter.apply(target_gpus, None, dim, leaf)
        if is_tensor(leaf)
        else [leaf] * len(target_gpus)
        for leaf in leaves
    ]
    return [spec.unflatten(each) for each in (zip(*parts) if parts else [()] * len(target_gpus))]


def scatter_kwargs(
    inputs: Any, kwargs: Any, target_gpus: Sequence[Any], dim: int = 0
) -> Tuple[Tuple[Any, ...], Tuple[Any, ...]]:
    args: List[Any] = scatter(inputs, target_gpus, dim) if inputs else []
    named: List[Any] = scatter(kwargs, target_gpus, dim) if kwargs else []
    args += [()] * (len(named) - len(args))
    return tuple(args), (*named, *({} for _ in args[len(named) :]))


def gather(outputs: Any, target_device: Any, dim: int = 0) -> Any:
    def join(*parts: Any) -> Any:
        return None if parts[0] is None else Gather.apply(target_device, dim, *parts)

    return _pytree.tree_map(join, *outputs)
