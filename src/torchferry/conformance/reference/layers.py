"""Samples of layers, from PyTorch's `module_db`."""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from typing import Any

import torch
from torch.testing._internal.common_modules import module_db

from torchferry.conformance.reference.render import (
    Renderer,
    Unrenderable,
    pattern,
    respellings,
    signatures,
)
from torchferry.conformance.worker.samples import Sample


@cache
def entries_by_name() -> dict[str, Any]:
    return {f"torch.nn.{entry.module_cls.__name__}": entry for entry in module_db}


def candidates(name: str, dtype: torch.dtype, reject: Callable[[str], None]) -> Iterator[Sample]:
    entry = entries_by_name().get(name)
    if entry is None or not dtype.is_floating_point:
        return
    torch.manual_seed(zlib.crc32(name.encode()))
    respelled = set()
    inputs = entry.module_inputs_func(
        entry, device="cpu", dtype=dtype, requires_grad=True, training=True
    )
    for index, given in enumerate(inputs):
        args, kwargs = given.constructor_input.args, given.constructor_input.kwargs
        if "_random_samples" in kwargs:  # module_db makes them float64, whatever it is asked for.
            kwargs = kwargs | {"_random_samples": kwargs["_random_samples"].to(dtype)}
        spellings = [("layer", args, kwargs)]
        if pattern(args, kwargs) not in respelled:
            respelled.add(pattern(args, kwargs))
            spellings += respellings(name, args, kwargs)
        if index == 0 and any("inplace" in signature for signature in signatures(name)):
            spellings.append(("in-place", args, kwargs | {"inplace": True}))
        for form, *construction in spellings:
            builder, caller = Renderer(), Renderer()
            try:
                layer = f"{name}({builder.arguments(*construction)})"
                call = caller.arguments(given.forward_input.args, given.forward_input.kwargs)
            except Unrenderable as error:
                reject(str(error))
                continue
            sample = caller.sample(
                form,
                f"return layer({call})",
                layer=layer if dtype is torch.float32 else f"{layer}.to({dtype})",
                layer_inputs=builder.arrays,
                written=("a",) * (form == "in-place"),
                origin="module_db",
            )
            yield sample
            if form == "layer" and (entry.train_and_eval_differ or index == 0):
                yield replace(sample, training=False)
