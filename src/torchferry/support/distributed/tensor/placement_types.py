"""How a tensor would be spread over devices, as plain values."""

import dataclasses
from typing import Optional


class Placement:
    def is_shard(self, dim: Optional[int] = None) -> bool:
        return isinstance(self, Shard) and dim in (None, self.dim)

    def is_replicate(self) -> bool:
        return isinstance(self, Replicate)

    def is_partial(self, reduce_op: Optional[str] = None) -> bool:
        return isinstance(self, Partial) and reduce_op in (None, self.reduce_op)


@dataclasses.dataclass(frozen=True)
class Shard(Placement):
    dim: int


@dataclasses.dataclass(frozen=True)
class Replicate(Placement):
    pass


@dataclasses.dataclass(frozen=True)
class Partial(Placement):
    reduce_op: str = "sum"
