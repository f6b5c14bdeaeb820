"""Pruning: `<name>` becomes the parameter `<name>_orig` times the buffer `<name>_mask`."""

import numbers
from typing import Any, Iterable, Optional, Tuple

from ... import _backend as B
from ..._core import draws, views
from ..._core.arguments import axis_of, count_of
from ..._core.promotion import cast
from ..._ops.norms import _vector_norm
from ..functional._shared import as_rows, per_channel
from . import _factors

_Scores = Optional[B.Tensor]


def _without_lowest(scores: B.Tensor, alive: B.Tensor, amount: Any) -> B.Tensor:
    """The flat `alive`, less `amount` more of its entries: a count, or a share of those left."""
    places = B.nonzero(alive != 0)
    count = round(amount * (1 if isinstance(amount, numbers.Integral) else count_of(places)))
    if amount < 0 or count > count_of(places):
        raise ValueError(f"amount={amount} does not fit the {count_of(places)} units left to prune")
    lowest = places[B.argsort(scores[places], 0)[:count]]
    return B.put_rows(alive, lowest, B.full((count,), 0, B.dtype(alive), alive))


def _ones_like(t: B.Tensor) -> B.Tensor:
    return B.full(B.shape(t), 1, B.dtype(t), t)


def _current_mask(module: Any, name: str) -> B.Tensor:
    mask = module._buffers.get(name + "_mask")
    return _ones_like(getattr(module, name)) if mask is None else mask


class BasePruningMethod:
    """A forward pre-hook. A subclass defines `compute_mask(t, default_mask)`."""

    _tensor_name: str
    compute_mask: Any

    @property
    def name(self) -> str:
        return self._tensor_name

    def __call__(self, module: Any, inputs: Any) -> None:
        setattr(module, self.name, self.apply_mask(module))

    def apply_mask(self, module: Any) -> B.Tensor:
        return getattr(module, self.name + "_orig") * getattr(module, self.name + "_mask")

    @classmethod
    def apply(
        cls, module: Any, name: str, *args: Any, importance_scores: _Scores = None, **kwargs: Any
    ) -> Any:
        method, weight = cls(*args, **kwargs), getattr(module, name)
        method._tensor_name = name
        scores = B.detach(weight if importance_scores is None else importance_scores)
        if B.shape(scores) != B.shape(weight):
            raise AssertionError("importance_scores should have the same shape as the parameter")
        mask = method.compute_mask(scores, B.clone(_current_mask(module, name)))
        if name + "_mask" not in module._buffers:
            delattr(module, name)
            module.register_parameter(name + "_orig", weight)
            module.register_forward_pre_hook(method)
        module.register_buffer(name + "_mask", cast(mask, B.dtype(weight)))
        method(module, ())
        return method

    def prune(
        self, t: B.Tensor, default_mask: _Scores = None, importance_scores: _Scores = None
    ) -> B.Tensor:
        scores = t if importance_scores is None else importance_scores
        return t * self.compute_mask(
            scores, _ones_like(t) if default_mask is None else default_mask
        )

    def remove(self, module: Any) -> None:
        original = getattr(module, self.name + "_orig")
        views.replace_data(original, B.detach(self.apply_mask(module)))
        for end in ("", "_orig", "_mask"):
            delattr(module, self.name + end)
        setattr(module, self.name, original)


class CustomFromMask(BasePruningMethod):
    PRUNING_TYPE = "global"

    def __init__(self, mask: B.Tensor) -> None:
        self.mask = mask

    def compute_mask(self, t: B.Tensor, default_mask: B.Tensor) -> B.Tensor:
        if B.shape(self.mask) != B.shape(default_mask):
            raise AssertionError("the mask should have the same shape as the parameter")
        return default_mask * cast(self.mask, B.dtype(default_mask))


class L1Unstructured(BasePruningMethod):
    PRUNING_TYPE = "unstructured"

    def __init__(self, amount: Any) -> None:
        self.amount = amount

    def compute_mask(self, t: B.Tensor, default_mask: B.Tensor) -> B.Tensor:
        sizes = as_rows(B.absolute(t))
        return B.reshape(_without_lowest(sizes, as_rows(default_mask), self.amount), B.shape(t))


class RandomUnstructured(L1Unstructured):
    def compute_mask(self, t: B.Tensor, default_mask: B.Tensor) -> B.Tensor:
        return super().compute_mask(draws.uniform(B.shape(t), B.dtype(t), device=t), default_mask)


class LnStructured(BasePruningMethod):
    PRUNING_TYPE = "structured"

    def __init__(self, amount: Any, n: Any, dim: int = -1) -> None:
        self.amount, self.n, self.dim = amount, n, dim

    def compute_mask(self, t: B.Tensor, default_mask: B.Tensor) -> B.Tensor:
        if B.ndim(t) < 2:
            raise ValueError("Structured pruning can only be applied to multidimensional tensors.")
        axis = axis_of(self.dim, B.ndim(t))
        others = [other for other in range(B.ndim(t)) if other != axis]
        sizes = _vector_norm(t, 2 if self.n == "fro" else self.n, others, False)
        kept = _without_lowest(sizes, B.reduce_max(default_mask, others, False), self.amount)
        return default_mask * per_channel(kept, B.ndim(t) - axis + 1)


class RandomStructured(LnStructured):
    def __init__(self, amount: Any, dim: int = -1) -> None:
        super().__init__(amount, 1, dim)

    def compute_mask(self, t: B.Tensor, default_mask: B.Tensor) -> B.Tensor:
        return super().compute_mask(draws.uniform(B.shape(t), B.dtype(t), device=t), default_mask)


def custom_from_mask(module: Any, name: str, mask: B.Tensor) -> Any:
    CustomFromMask.apply(module, name, mask)
    return module


def identity(module: Any, name: str) -> Any:
    return custom_from_mask(module, name, _current_mask(module, name))


def l1_unstructured(module: Any, name: str, amount: Any, importance_scores: _Scores = None) -> Any:
    L1Unstructured.apply(module, name, amount, importance_scores=importance_scores)
    return module


def random_unstructured(module: Any, name: str, amount: Any) -> Any:
    RandomUnstructured.apply(module, name, amount)
    return module


def ln_structured(
    module: Any, name: str, amount: Any, n: Any, dim: int, importance_scores: _Scores = None
) -> Any:
    LnStructured.apply(module, name, amount, n, dim, importance_scores=importance_scores)
    return module


def random_structured(module: Any, name: str, amount: Any, dim: int) -> Any:
    RandomStructured.apply(module, name, amount, dim)
    return module


def global_unstructured(
    parameters: Iterable[Tuple[Any, str]],
    pruning_method: Any,
    importance_scores: Any = None,
    **kwargs: Any,
) -> None:
    if pruning_method.PRUNING_TYPE != "unstructured":
        raise TypeError('Only "unstructured" PRUNING_TYPE supported for the `pruning_method`.')
    pairs, start = list(parameters), 0
    scores = [(importance_scores or {}).get(pair, getattr(*pair)) for pair in pairs]
    masks = [_current_mask(*pair) for pair in pairs]
    joined = (B.concat([as_rows(B.detach(t)) for t in each], 0) for each in (scores, masks))
    kept = pruning_method(**kwargs).compute_mask(*joined)
    for pair, mask in zip(pairs, masks):
        custom_from_mask(*pair, B.reshape(kept[start : start + count_of(mask)], B.shape(mask)))
        start += count_of(mask)


def remove(module: Any, name: str) -> Any:
    return _factors.remove_hook(module, BasePruningMethod, name)


def is_pruned(module: Any) -> bool:
    hooks = (hook for each in module.modules() for hook in each._forward_pre_hooks.values())
    return any(isinstance(hook, BasePruningMethod) for hook in hooks)
