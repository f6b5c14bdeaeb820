"""The containers that PyTorch's functions return."""

import collections
from typing import Any

from .. import _backend as B
from .arguments import product


class Size(tuple):
    def __new__(cls, sizes: Any = ()) -> "Size":
        return tuple.__new__(cls, [s if type(s) is int else B.as_size(s) for s in sizes])

    def __getitem__(self, index: Any) -> Any:
        item = tuple.__getitem__(self, index)
        return Size(item) if isinstance(index, slice) else item

    def __add__(self, other: Any) -> Any:
        # The target's own shapes may be lists.
        return Size([*self, *other]) if isinstance(other, (tuple, list)) else NotImplemented

    def __repr__(self) -> str:
        return f"torch.Size({list(self)})"

    def numel(self) -> int:
        return product(self)


def named_result(name: str, fields: str) -> Any:
    return collections.namedtuple(name, fields)
