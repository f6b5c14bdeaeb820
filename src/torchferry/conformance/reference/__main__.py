"""PyTorch's process: fills the cache with the files that it is asked for on standard input."""

import json
import sys
import warnings
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from torchferry.conformance import store, written
from torchferry.conformance.reference import layers, operators
from torchferry.conformance.reference.record import record
from torchferry.conformance.worker.samples import Sample
from torchferry.workers.wire import Array

RESPELLED = ("keyword", "positional", "out")


def collect(name: str, dtype: str, limit: int | None) -> store.Recorded:
    rejected: list[str] = []
    found = [
        *operators.candidates(name, getattr(torch, dtype), rejected.append),
        *layers.candidates(name, getattr(torch, dtype), rejected.append),
        *written.samples(name, dtype),
    ]
    distinct = {
        (s.body, s.layer, s.training, *map(tuple, s.calls), *s.layer_inputs.values()): s
        for s in found
    }
    for index, sample in enumerate(distinct.values()):
        sample.rank = zlib.crc32(f"{index} {name} {dtype}".encode())
    accepted: list[Sample] = []
    for sample in sorted(distinct.values(), key=lambda sample: sample.rank):
        if len(accepted) == limit:
            break
        try:
            record(sample)
            accepted.append(sample)
        except Exception as error:
            if sample.form not in RESPELLED:
                rejected.append(f"{sample.describe()}: {str(error).partition(chr(10))[0]}")
    if limit is None and (reused := _reused_layer(accepted)):
        accepted.append(reused)
    return accepted, rejected


def _reused_layer(samples: list[Sample]) -> Sample | None:
    """One layer called at several shapes: a sample's own, and those grown from it."""
    usable = [
        sample
        for sample in samples
        if sample.form == "layer" and sample.rule == "" and sample.origin == "module_db"
        if all(array.values.size for array in sample.calls[0])
    ]
    for sample in sorted(usable, key=lambda sample: -len(sample.calls[0][0].shape))[:5]:
        reused = replace(sample, form="reused", rank=1 << 32)
        for arrays in _grown(sample.calls[0]):
            longer = replace(reused, calls=[*reused.calls, arrays])
            try:
                record(longer)
            except Exception:  # That axis is fixed, as channels are.
                continue
            reused = longer
        if len(reused.calls) > 1:
            return reused
    return None


def _grown(arrays: list[Array]) -> Iterator[list[Array]]:
    """For each size that occurs, the inputs with every axis of that size made longer."""
    random = np.random.default_rng(0)
    sizes = dict.fromkeys(size for array in arrays for size in array.shape)
    for extra, size in enumerate(sizes, 1):
        grown = []
        for array in arrays:
            values = array.values
            for axis in np.flatnonzero(np.equal(array.shape, size)):
                values = np.take(values, range(size + extra), axis, mode="wrap")
            if values.dtype.kind == "f" and np.any(values != np.round(values)):
                values = values * random.uniform(0.9, 1, values.shape).astype(values.dtype)
            grown.append(Array(values, array.dtype))
        yield grown


def main() -> None:
    warnings.simplefilter("ignore")
    np.seterr(all="ignore")
    torch.set_num_threads(1)
    request = json.load(sys.stdin)
    folder = Path(request["folder"])
    origins = {name: operators.origin(name) for name in operators.entries_by_name()}
    store.write_index(folder, origins | dict.fromkeys(layers.entries_by_name(), "module_db"))
    for name, dtype, limit in request["wanted"]:
        store.write(folder, name, dtype, limit, collect(name, dtype, limit))
        print(name, flush=True)


if __name__ == "__main__":
    main()
