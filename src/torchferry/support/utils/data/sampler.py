"""Orders in which to visit a dataset. They draw as often, and as much, as PyTorch's do."""

import itertools
from typing import Any, Generic, Iterable, Iterator, List, Optional, Sequence, TypeVar

from ... import _backend as B
from ..._core import draws, dtypes
from ..._ops.creation import as_tensor
from ..._ops.sampling import multinomial

T_co = TypeVar("T_co", covariant=True)
_DRAWN_TOGETHER = 32


def _shuffled(count: int, generator: draws.Stream) -> List[int]:
    return B.to_numpy(draws.permutation(count, generator)).tolist() if count else []


def _new_seed(generator: draws.Stream = None) -> int:
    return B.to_numpy(draws.integers(0, 2**63 - 1, (), generator)).item()


def _check_count(name: str, value: Any) -> None:
    if not isinstance(value, int) or isinstance(value, bool) or value <= 0:
        raise ValueError(f"{name} should be a positive integer value, but got {name}={value}")


class Sampler(Generic[T_co]):
    def __init__(self, data_source: Any = None) -> None:
        """Older subclasses pass their data source, which PyTorch never kept."""

    def __iter__(self) -> Iterator[T_co]:
        raise NotImplementedError


class SequentialSampler(Sampler[int]):
    def __init__(self, data_source: Any) -> None:
        self.data_source = data_source

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self.data_source)))

    def __len__(self) -> int:
        return len(self.data_source)


class RandomSampler(Sampler[int]):
    def __init__(
        self,
        data_source: Any,
        replacement: bool = False,
        num_samples: Optional[int] = None,
        generator: draws.Stream = None,
    ) -> None:
        if not isinstance(replacement, bool):
            raise TypeError(f"replacement should be a boolean value, but got {replacement}")
        self.data_source, self.replacement = data_source, replacement
        self._num_samples, self.generator = num_samples, generator
        _check_count("num_samples", self.num_samples)

    @property
    def num_samples(self) -> int:
        return len(self.data_source) if self._num_samples is None else self._num_samples

    def __iter__(self) -> Iterator[int]:
        size = len(self.data_source)
        generator = self.generator or draws.Generator().manual_seed(_new_seed())
        length = _DRAWN_TOGETHER if self.replacement else size
        rounds, rest = divmod(self.num_samples, length)
        for count in itertools.chain(itertools.repeat(length, rounds), [rest]):
            if not self.replacement:
                yield from _shuffled(size, generator)[:count]
            elif count:
                yield from B.to_numpy(draws.integers(0, size, (count,), generator)).tolist()

    def __len__(self) -> int:
        return self.num_samples


class SubsetRandomSampler(Sampler[int]):
    def __init__(self, indices: Sequence[int], generator: draws.Stream = None) -> None:
        self.indices, self.generator = indices, generator

    def __iter__(self) -> Iterator[int]:
        for position in _shuffled(len(self.indices), self.generator):
            yield self.indices[position]

    def __len__(self) -> int:
        return len(self.indices)


class WeightedRandomSampler(Sampler[int]):
    def __init__(
        self,
        weights: Any,
        num_samples: int,
        replacement: bool = True,
        generator: draws.Stream = None,
    ) -> None:
        _check_count("num_samples", num_samples)
        self.weights = as_tensor(weights, dtypes.float64)
        if B.ndim(self.weights) != 1:
            raise ValueError(f"weights should be a 1d sequence, not {B.shape(self.weights)}")
        self.num_samples, self.replacement, self.generator = num_samples, replacement, generator

    def __iter__(self) -> Iterator[int]:
        drawn = multinomial(
            self.weights, self.num_samples, self.replacement, generator=self.generator
        )
        yield from B.to_numpy(drawn).tolist()

    def __len__(self) -> int:
        return self.num_samples


class BatchSampler(Sampler[List[int]]):
    def __init__(self, sampler: Iterable[Any], batch_size: int, drop_last: bool) -> None:
        _check_count("batch_size", batch_size)
        if not isinstance(drop_last, bool):
            raise ValueError(f"drop_last should be a boolean value, but got drop_last={drop_last}")
        self.sampler: Any = sampler
        self.batch_size, self.drop_last = batch_size, drop_last

    def __iter__(self) -> Iterator[List[int]]:
        indices = iter(self.sampler)
        while True:
            batch = list(itertools.islice(indices, self.batch_size))
            if len(batch) < (self.batch_size if self.drop_last else 1):
                return
            yield batch

    def __len__(self) -> int:
        return (
            len(self.sampler) + (0 if self.drop_last else self.batch_size - 1)
        ) // self.batch_size
