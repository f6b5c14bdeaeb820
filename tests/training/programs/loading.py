import collections
import io
import os
import pathlib
import random
import shutil
import tempfile
import time

import numpy as np
import torch
from torch.utils import data, model_zoo

Pair = collections.namedtuple("Pair", "left right")


class Samples(data.Dataset):
    def __len__(self):
        return 7

    def __getitem__(self, index):
        return {
            "tensor": torch.full((2,), float(index)) * 2,
            "array": np.full((2, 1), index, np.uint8),
            "numbers": (index, index / 2, index > 2, np.float32(index)),
            "pair": Pair(str(index), [index, -index]),
        }


class Stream(data.IterableDataset):
    def __iter__(self):
        worker = data.get_worker_info()
        return iter(range(9) if worker is None else range(100 * worker.id, 103 * worker.id + 3))


def case_collation():
    batches = list(data.DataLoader(Samples(), 3))
    return batches, type(batches[0]["pair"]).__name__, list(data.DataLoader(Samples(), None))


def case_workers_keep_the_order():
    return list(data.DataLoader(Samples(), 2, num_workers=2, drop_last=True))


def case_persistent_workers_after_an_early_exit():
    loader = data.DataLoader(range(20), 3, num_workers=2, persistent_workers=True)
    return next(iter(loader)), list(loader), list(loader), len(loader)


def case_streams():
    return [
        list(data.DataLoader(Stream(), 2, num_workers=workers, drop_last=drop))
        for workers, drop in ((0, False), (0, True), (2, False))
    ]


def case_a_users_batches_stay_as_they_are():
    loader = data.DataLoader(range(4), 2, collate_fn=np.array, num_workers=1)
    return [isinstance(batch, np.ndarray) for batch in loader]


def noise(_):
    return random.random(), np.random.rand(), torch.rand(1).item()


def case_workers_draw_differently_and_repeatably():
    def epochs():
        torch.manual_seed(3)
        loader = data.DataLoader(range(2), collate_fn=noise, num_workers=2)
        return [value for _ in range(2) for batch in loader for value in batch]

    first = epochs()
    return first == epochs(), len(set(first))


def case_failures_in_workers_are_raised():
    found = []
    for collate, timeout in (
        (lambda _: {}["x"], 0),
        (lambda _: os._exit(3), 0),
        (lambda _: time.sleep(3), 0.2),
    ):
        try:
            list(data.DataLoader(range(1), collate_fn=collate, num_workers=1, timeout=timeout))
        except Exception as error:
            found.append(type(error).__name__)
    return found


def case_shuffling():
    torch.manual_seed(0)
    loader = data.DataLoader(range(30), 7, shuffle=True)
    first, second = (torch.cat(list(loader)).tolist() for _ in range(2))
    weighted = list(data.WeightedRandomSampler([0, 1, 0, 3], 60))
    repeated = list(data.RandomSampler(range(4), True, 70))
    longer = sorted(data.RandomSampler(range(4), num_samples=8))
    subset = sorted(data.SubsetRandomSampler([5, 7, 9]))
    return sorted(first), first != second, sorted(set(weighted)), len(repeated), longer, subset


def case_a_seeded_split_is_pytorchs_own():
    parts = data.random_split(range(23), [0.5, 0.3, 0.2], torch.Generator().manual_seed(42))
    return [list(part) for part in parts]


def case_distributed_sampler():
    found = []
    for rank, shuffle, drop in ((0, False, False), (2, True, False), (1, True, True)):
        sampler = data.DistributedSampler(range(11), 3, rank, shuffle, seed=5, drop_last=drop)
        sampler.set_epoch(2)
        found.append([list(sampler), len(sampler)])
    return found


def case_datasets():
    table = data.TensorDataset(torch.arange(8.0).view(4, 2), torch.arange(4))
    joined = table + data.Subset(table, [3, 0])
    stacked = data.StackDataset(a=range(3), b="xyz")
    batches = list(data.DataLoader(joined, batch_sampler=[[0, 5], [4]]))
    return len(joined), joined[-1], batches, stacked[1], list(Stream() + Stream())


def case_conflicting_options():
    found = []
    for options in (
        {"shuffle": True, "sampler": [0]},
        {"batch_sampler": [[0]], "batch_size": 2},
        {"prefetch_factor": 2},
        {"batch_size": 0},
        {"num_workers": -1},
    ):
        try:
            data.DataLoader(range(3), **options)
        except ValueError:
            found.append(list(options))
    return found


def case_random_state_is_a_tensor_that_can_be_saved():
    generator, file = torch.Generator().manual_seed(1), io.BytesIO()
    torch.save([torch.get_rng_state(), generator.get_state()], file)
    first = [torch.rand(3), torch.rand(3, generator=generator)]
    file.seek(0)
    states = torch.load(file)
    torch.set_rng_state(states[0].cpu())
    generator.set_state(states[1])
    again = [torch.rand(3), torch.rand(3, generator=generator)]
    return list(map(torch.equal, first, again)), states[0].dtype == torch.uint8


def case_weights_from_a_url_are_checked_and_cached():
    with tempfile.TemporaryDirectory() as folder:
        file, found = pathlib.Path(folder, "net-abcdef.pth"), []
        torch.save({"w": torch.ones(2)}, file)
        try:
            model_zoo.load_url(file.as_uri(), f"{folder}/cache", check_hash=True)
        except RuntimeError:
            found.append(os.listdir(f"{folder}/cache"))
        for _ in range(2):
            found.append(torch.hub.load_state_dict_from_url(file.as_uri(), f"{folder}/cache"))
            file.write_text("")
        torch.save({"w": torch.ones(3)}, file, _use_new_zipfile_serialization=False)
        packed = pathlib.Path(shutil.make_archive(f"{folder}/old", "zip", folder, file.name))
        found.append(torch.hub.load_state_dict_from_url(packed.as_uri(), f"{folder}/cache"))
        return found
