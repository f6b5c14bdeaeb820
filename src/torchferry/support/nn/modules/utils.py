"""Spelling one size for every axis."""

import collections.abc
from typing import Any, Callable, Dict, List, Sequence, Tuple

from ... import _backend as B
from ..._core.arguments import is_tensor


def _ntuple(n: int, name: str = "parse") -> Callable[[Any], Tuple[Any, ...]]:
    def parse(x: Any) -> Tuple[Any, ...]:
        several = B.ndim(x) if is_tensor(x) else isinstance(x, collections.abc.Iterable)
        return tuple(x) if several else (x,) * n

    parse.__name__ = name
    return parse


_single = _ntuple(1, "_single")
_pair = _ntuple(2, "_pair")
_triple = _ntuple(3, "_triple")
_quadruple = _ntuple(4, "_quadruple")


def _reverse_repeat_tuple(t: Sequence[Any], n: int) -> Tuple[Any, ...]:
    return tuple(item for item in t[::-1] for _ in range(n))


def _list_with_default(out_size: Any, defaults: List[int]) -> Any:
    if isinstance(out_size, int):
        return out_size
    if len(defaults) <= len(out_size):
        raise ValueError(f"Input dimension should be at least {len(out_size) + 1}")
    return [
        own if size is None else size for size, own in zip(out_size, defaults[-len(out_size) :])
    ]


def consume_prefix_in_state_dict_if_present(state_dict: Dict[str, Any], prefix: str) -> None:
    for key in [key for key in state_dict if key.startswith(prefix)]:
        state_dict[key[len(prefix) :]] = state_dict.pop(key)
    metadata = getattr(state_dict, "_metadata", {})
    for key in [key for key in metadata if key and (key + ".").startswith(prefix)]:
        metadata[key[len(prefix) :]] = metadata.pop(key)
