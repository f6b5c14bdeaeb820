"""Writes a call's arguments as source: tensors become parameters, and the rest become literals."""

import inspect
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from string import ascii_lowercase
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch

from torchferry.conformance import harness
from torchferry.conformance.worker.observe import Observer
from torchferry.conformance.worker.samples import Sample
from torchferry.workers.wire import Array

# `torch.manual_seed` queues work for every absent device, which costs more than most samples.
OBSERVER = Observer(
    SimpleNamespace(**vars(harness) | {"seed": torch.default_generator.manual_seed})
)
MAX_ELEMENTS = 1_000_000
SPARSE_METHODS = {torch.sparse_coo: "to_sparse", torch.sparse_csr: "to_sparse_csr"}


class Unrenderable(Exception):
    """A value that no expression rebuilds."""


class Renderer:
    def __init__(self) -> None:
        self.arrays: dict[str, Array] = {}
        self.tracked: list[str] = []
        self._names: dict[int, str] = {}

    def sample(self, form: str, body: str, **details: Any) -> Sample:
        inputs = list(self.arrays.values())
        return Sample(form, body, tuple(self.arrays), [inputs], tuple(self.tracked), **details)

    def arguments(self, args: Iterable[Any], kwargs: Mapping[str, Any]) -> str:
        positional = [self.value(value) for value in args]
        return ", ".join(positional + [f"{key}={self.value(v)}" for key, v in kwargs.items()])

    def subscript(self, index: Any) -> str:
        if isinstance(index, tuple) and index:
            return ", ".join(map(self.subscript, index)) + "," * (len(index) == 1)
        if isinstance(index, slice):
            parts = (index.start, index.stop, index.step)
            return ":".join("" if p is None else self.value(p) for p in parts).removesuffix(":")
        return self.value(index)

    def value(self, value: Any) -> str:
        match value:
            case torch.Tensor():
                return self._tensor(value)
            case np.generic():
                return self.value(value.item())
            case float() if not math.isfinite(value):
                return f'float("{value}")'
            case None | bool() | int() | float() | complex() | str() | range() | slice():
                return repr(value)
            case list() | np.ndarray():
                return f"[{self.arguments(value, {})}]"
            case tuple():
                return f"({self.arguments(value, {})}{',' * (len(value) == 1)})"
            case torch.dtype() | torch.layout() | torch.memory_format():
                return str(value)
            case torch.device():
                return f"torch.device({str(value)!r})"
            case torch.nn.Module():
                return self._layer(value)
        if value is Ellipsis:
            return "..."
        name = getattr(value, "__name__", "")
        if getattr(torch.nn.functional, name, None) is value:
            return f"torch.nn.functional.{name}"
        if type(value).__module__.startswith("torch.nn") and hasattr(value, "__dataclass_fields__"):
            fields = {name: getattr(value, name) for name in value.__dataclass_fields__}
            return f"torch.nn.{type(value).__name__}({self.arguments((), fields)})"
        raise Unrenderable(f"cannot write {type(value).__name__} as source")

    def _tensor(self, tensor: torch.Tensor) -> str:
        if tensor.numel() > MAX_ELEMENTS:
            raise Unrenderable(f"an input of shape {list(tensor.shape)} is too large to cache")
        if id(tensor) not in self._names:
            count = len(self._names)
            name = self._names[id(tensor)] = ascii_lowercase[count] if count < 26 else f"t{count}"
            self.arrays[name] = OBSERVER.read(tensor.detach().to_dense().resolve_conj())
            if tensor.requires_grad:
                self.tracked.append(name)
        name = self._names[id(tensor)]
        if tensor.layout in SPARSE_METHODS:
            return f"{name}.{SPARSE_METHODS[tensor.layout]}()"
        return name

    def _layer(self, layer: torch.nn.Module) -> str:
        if isinstance(layer, torch.nn.TransformerEncoderLayer):
            attention = layer.self_attn
            sizes = (attention.embed_dim, attention.num_heads, layer.linear1.out_features)
            options = {
                "activation": layer.activation,
                "batch_first": attention.batch_first,
                "norm_first": layer.norm_first,
                "bias": layer.linear1.bias is not None,
            }
            arguments = self.arguments((*sizes, layer.dropout.p), options)
            return f"torch.nn.TransformerEncoderLayer({arguments})"
        if next(layer.children(), None) is None:
            return f"torch.nn.{layer!r}"
        raise Unrenderable(f"cannot write {type(layer).__name__} as source")


def resolve(name: str) -> Any:
    found = torch
    for part in name.split(".")[1:]:
        found = getattr(found, part, None)
    return found


@cache
def signatures(name: str) -> list[dict[str, bool]]:
    """For each overload, its parameters in order, and whether each can be given by position."""
    function = resolve(name)
    if inspect.isfunction(function) or inspect.isclass(function):
        parameters = inspect.signature(function).parameters.values()
        if not any(p.kind is p.VAR_POSITIONAL for p in parameters):
            return [{p.name: p.kind is p.POSITIONAL_OR_KEYWORD for p in parameters}]
    overloads = torch._C._jit_get_schemas_for_operator(f"aten::{getattr(function, '__name__', '')}")
    return [
        {"input" if a.name == "self" else a.name: not a.kwarg_only for a in overload.arguments}
        for overload in overloads
    ]


def respellings(
    name: str, args: Sequence[Any], kwargs: Mapping[str, Any], keep: int = 0
) -> Iterator[tuple[str, Sequence[Any], dict[str, Any]]]:
    """The call by keyword and by position, for each overload that might take it.

    The first `keep` arguments stay positional. PyTorch itself later rejects a wrong overload.
    """
    for signature in signatures(name):
        order = [parameter for parameter, positional in signature.items() if positional]
        named = dict(zip(order, args, strict=False))
        if len(args) > len(order) or named.keys() & kwargs.keys():
            continue
        if len(args) > keep:
            yield "keyword", args[:keep], dict(list(named.items())[keep:]) | dict(kwargs)
        moved, rest = list(args), dict(kwargs)
        for parameter in order[len(args) :]:
            if parameter not in rest:
                break
            moved.append(rest.pop(parameter))
        if len(moved) > len(args):
            yield "positional", moved, rest


def pattern(args: Sequence[Any], kwargs: Mapping[str, Any]) -> tuple[Any, ...]:
    """Calls with one pattern bind their arguments alike, so one respelling serves them all."""
    return (*map(type, args), *((key, type(value)) for key, value in kwargs.items()))
