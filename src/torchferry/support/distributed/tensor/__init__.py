"""The placements that libraries list in their sharding plans. Sharded tensors are not ported."""

from ..._core.namespace import seal as _seal
from .placement_types import Partial, Placement, Replicate, Shard

_seal(globals())
