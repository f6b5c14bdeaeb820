"""Gives each process its own part of a dataset."""

import itertools
import math
from typing import Any, Iterator, Optional

from ..._core import draws
from .sampler import Sampler, T_co, _shuffled


class DistributedSampler(Sampler[T_co]):
    def __init__(
        self,
        dataset: Any,
        num_replicas: Optional[int] = None,
        rank: Optional[int] = None,
        shuffle: bool = True,
        seed: int = 0,
        drop_last: bool = False,
    ) -> None:
        from ... import distributed

        self.num_replicas = distributed.get_world_size() if num_replicas is None else num_replicas
        self.rank = distributed.get_rank() if rank is None else rank
        if not 0 <= self.rank < self.num_replicas:
            raise ValueError(f"Invalid rank {rank}, rank should be in [0, {self.num_replicas - 1}]")
        self.dataset, self.shuffle, self.seed, self.drop_last = dataset, shuffle, seed, drop_last
        self.epoch = 0
        self.num_samples = (math.floor if drop_last else math.ceil)(
            len(dataset) / self.num_replicas
        )
        self.total_size = self.num_samples * self.num_replicas

    def __iter__(self) -> Iterator[Any]:
        size, generator = len(self.dataset), draws.Generator().manual_seed(self.seed + self.epoch)
        order = itertools.cycle(_shuffled(size, generator) if self.shuffle else range(size))
        return itertools.islice(order, self.rank, self.total_size, self.num_replicas)

    def __len__(self) -> int:
        return self.num_samples

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch
