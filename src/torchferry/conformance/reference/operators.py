"""Samples of functions, methods and operators, from PyTorch's `op_db` and foreach lists."""

import operator
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import torch
from torch.testing._internal import common_methods_invocations as database

from torchferry.conformance.reference.render import (
    Renderer,
    Unrenderable,
    pattern,
    resolve,
    respellings,
    signatures,
)
from torchferry.conformance.worker.samples import Sample

Call = tuple[Sequence[Any], dict[str, Any]]

FOREACH_LISTS = ("unary", "binary", "pointwise", "reduce", "other")
SYMBOLS = dict(
    pair.split(":")
    for pair in [
        *("add:+", "sub:-", "mul:*", "truediv:/", "floordiv://", "mod:%", "pow:**", "matmul:@"),
        *("and:&", "or:|", "xor:^", "lshift:<<", "rshift:>>"),
        *("eq:==", "ne:!=", "lt:<", "le:<=", "gt:>", "ge:>="),
    ]
)
OPERATORS = {
    **{f"__{name}__": f"return {{0}} {symbol} {{1}}" for name, symbol in SYMBOLS.items()},
    **{f"__r{name}__": f"return {{1}} {symbol} {{0}}" for name, symbol in SYMBOLS.items()},
    **{f"__i{name}__": f"{{0}} {symbol}= {{1}}\nreturn {{0}}" for name, symbol in SYMBOLS.items()},
    "__rdiv__": "return {1} / {0}",
    "__neg__": "return -{0}",
    "__pos__": "return +{0}",
    "__abs__": "return abs({0})",
    "__invert__": "return ~{0}",
}
# op_db does not say that these entries are operators too.
MORE_OPERATORS = {
    "div.no_rounding_mode": (operator.truediv, operator.itruediv),
    "floor_divide": (operator.floordiv, operator.ifloordiv),
    **{name: (getattr(operator, name),) for name in ("sub", "mul", "pow", "neg", "abs", "matmul")},
    **{name: (getattr(operator, name),) for name in ("eq", "ne", "lt", "le", "gt", "ge")},
}
# op_db puts the differentiable tensor first, where these functions take it second.
SWAPPED = {
    "torch.where",
    "torch.einsum",
    "torch.polygamma",
    "torch.special.polygamma",
    "torch.nn.functional.embedding",
    "torch.nn.functional.embedding_bag",
}
# These entries give a matrix of low rank as two factors.
FACTORED = {"svd_lowrank", "pca_lowrank", "linalg.pinv.singular"}
RULES = {
    **dict.fromkeys(("empty", "empty_like", "empty_permuted", "empty_strided"), "uninitialised"),
    **dict.fromkeys(("new_empty", "new_empty_strided"), "uninitialised"),
    **dict.fromkeys(("resize_", "resize_as_"), "resized"),
    **dict.fromkeys(("topk", "kthvalue", "median", "nanmedian", "mode"), "ties"),
    **dict.fromkeys(("svd", "linalg.svd"), "svd"),
    **dict.fromkeys(("qr", "linalg.qr"), "qr"),
    **dict.fromkeys(("linalg.eig", "linalg.eigvals"), "eig"),
    "linalg.eigh": "eigh",
}
# The first compile CUDA source. The last one's samples are arguments of its forward function.
NOT_CALLABLE = ("jiterator", "max_pool2d_with_indices_backward")
SPECIAL_VALUES = [0.0, 1.0, -1.0, 0.5, -0.5, 1.5, 2.5, float("inf"), float("-inf"), float("nan")]


@cache
def entries_by_name() -> dict[str, list[Any]]:
    foreach = [op for kind in FOREACH_LISTS for op in getattr(database, f"foreach_{kind}_op_db")]
    found = defaultdict(list)
    for entry in [*database.op_db, *foreach]:
        if entry.supported_dtypes("cpu") and not entry.name.startswith(NOT_CALLABLE):
            for name in dict.fromkeys(_names(entry)):
                found[name].append(entry)
    return dict(found)


def origin(name: str) -> str:
    return "foreach" if name.startswith("torch._foreach") else "op_db"


def _names(entry: Any) -> Iterator[str]:
    for spelling in [entry.name, *(alias.name for alias in entry.aliases)]:
        if entry.full_name == "normal.in_place":
            yield "torch.Tensor.normal_"
            continue
        spellings = [spelling.removeprefix("torch.")]
        if spelling.startswith("nn.functional.") and spelling.endswith(("elu", "shrink")):
            spellings.append(spelling.removeprefix("nn.functional."))
        names = [
            f"torch.{owner}{one}{suffix}"
            for one in spellings
            for owner in ("", "Tensor.")
            for suffix in ("", "_")
        ]
        if entry.name == "normal":
            names = ["torch.normal"]
        names = [name for name in names if callable(resolve(name)) or _is_property(name)]
        yield from names or [f"torch.ops.aten.{spelling}"]
    variants = (entry.operator_variant, entry.inplace_operator_variant)
    for variant in (*variants, *MORE_OPERATORS.get(entry.full_name, ())):
        method = f"__{getattr(variant, '__name__', '').strip('_')}__"
        if method in OPERATORS:
            yield f"torch.Tensor.{method}"
    if entry.name == "__getitem__":
        yield "torch.Tensor.__setitem__"


def _is_property(name: str) -> bool:
    return name.startswith("torch.Tensor.") and type(resolve(name)).__name__ == "getset_descriptor"


_CALLS: dict[tuple[int, torch.dtype], list[Call]] = {}


def _calls(entry: Any, dtype: torch.dtype) -> list[Call]:
    key = (id(entry), dtype)  # Entries are not hashable.
    if key not in _CALLS:
        _CALLS[key] = _make_calls(entry, dtype)
    return _CALLS[key]


def _make_calls(entry: Any, dtype: torch.dtype) -> list[Call]:
    if dtype not in entry.supported_dtypes("cpu"):
        return []
    tracked = dtype.is_floating_point and entry.supports_autograd
    options = {"num_input_tensors": [3]} if entry.name.startswith("_foreach") else {}
    torch.manual_seed(zlib.crc32(entry.full_name.encode()))
    samples = entry.sample_inputs("cpu", dtype, requires_grad=tracked, **options)
    calls: list[Call] = [((s.input, *s.args), dict(s.kwargs)) for s in samples]
    if entry.full_name in FACTORED:
        products = [(a @ b.mT).detach().requires_grad_(tracked) for (a, b), _ in calls]
        calls = [((product,), kwargs) for product, (_, kwargs) in zip(products, calls, strict=True)]
    return calls + list(_more_calls(entry, calls, dtype))


def _more_calls(entry: Any, calls: list[Call], dtype: torch.dtype) -> Iterator[Call]:
    """What op_db's plain samples can lack: 0-d, empty, NaN, scalars, mixed dtypes, `inplace`."""
    usable = [c for c in calls if isinstance(c[0][0], torch.Tensor) and c[0][0].numel() > 1]
    if not usable:
        return
    (first, *rest), kwargs = usable[0]
    if isinstance(entry, database.UnaryUfuncInfo):
        flat = first.detach().flatten()
        for edge in (flat[0], flat[:0].view(0, 3)):
            yield (edge.clone().requires_grad_(first.requires_grad), *rest), kwargs
        if dtype.is_floating_point:
            yield (torch.tensor(SPECIAL_VALUES, dtype=dtype), *rest), kwargs
    if isinstance(entry, database.BinaryUfuncInfo):
        others = (2, 2.5, torch.full(first.shape, 3), torch.full(first.shape, 1.5))
        yield from (((first, other), kwargs) for other in others)
    if any("inplace" in signature for signature in signatures(f"torch.{entry.name}")):
        yield (first, *rest), kwargs | {"inplace": True}


def candidates(name: str, dtype: torch.dtype, reject: Callable[[str], None]) -> Iterator[Sample]:
    respelled = set()
    keep = int(name.startswith("torch.Tensor."))
    for entry in entries_by_name().get(name, ()):
        for index, (args, kwargs) in enumerate(_calls(entry, dtype)):
            if name in SWAPPED:
                args = (args[1], args[0], *args[2:])
            spellings = [("", args, kwargs)]
            if pattern(args, kwargs) not in respelled and not name.endswith("__"):
                respelled.add(pattern(args, kwargs))
                spellings += respellings(name, args, kwargs, keep)
            for form, positional, named in spellings:
                try:
                    sample = _render(name, positional, named)
                except Unrenderable as error:
                    reject(str(error))
                    continue
                if sample:
                    sample.form, sample.origin = form or sample.form, origin(name)
                    sample.differentiate = not form  # Those cover the path without autograd.
                    sample.annotated = bool(keep and index % 2)
                    _choose_rule(sample, entry.name, args, kwargs)
                    yield sample
                    if index == 0 and entry.supports_out and sample.form == "function":
                        yield from _with_out(sample)


def _with_out(sample: Sample) -> Iterator[Sample]:
    call = sample.body.removeprefix("return ")
    if not sample.rule:
        body = f"out = torch.ones_like({call})\nreturn {call[:-1]}, out=out), out"
        yield replace(sample, form="out", body=body, differentiate=False)


def _render(name: str, args: Sequence[Any], kwargs: dict[str, Any]) -> Sample | None:
    """None where the call has no such form, as an operator with `alpha=` has not."""
    renderer = Renderer()
    method = name.removeprefix("torch.Tensor.")
    writes = (method.endswith("_") and not method.endswith("__")) or kwargs.get("inplace")
    if method == name:
        form, body = "function", f"return {name}({renderer.arguments(args, kwargs)})"
    elif not isinstance(args[0], torch.Tensor):
        return None
    else:
        form, receiver = "method", renderer.value(args[0])
        if method == "__getitem__":
            body = f"return {receiver}[{renderer.subscript(args[1])}]"
        elif method == "__setitem__":
            place = f"{receiver}[{renderer.subscript(args[1])}]"
            new = args[0].detach()[args[1]].flip(()).logical_not().to(args[0].dtype)
            body, writes = f"{place} = {renderer.value(new)}\nreturn {receiver}", True
        elif method in OPERATORS:
            if any(value is not None for value in kwargs.values()):
                return None
            body = OPERATORS[method].format(*map(renderer.value, args))
            writes = "\n" in body
        elif _is_property(name):
            body = f"return {receiver}.{method}"
        else:
            body = f"return {receiver}.{method}({renderer.arguments(args[1:], kwargs)})"
    if not writes or not renderer.arrays:
        return renderer.sample("operator" if method.endswith("__") else form, body)
    if args and isinstance(args[0], list):
        return renderer.sample(form, body, written=tuple(map(renderer.value, args[0])))
    return renderer.sample("in-place", body, written=("a",))


def _choose_rule(sample: Sample, entry: str, args: Sequence[Any], kwargs: dict[str, Any]) -> None:
    sample.rule = RULES.get(entry, "")
    if entry == "argsort" and not kwargs.get("stable"):
        sample.rule = "unstable"
        sample.options = {"dim": kwargs.get("dim", args[1] if len(args) > 1 else -1)}
    if entry == "sort" and not kwargs.get("stable"):
        sample.rule = "ties"
    if sample.rule == "ties":
        order = ("k", "dim", "largest", "sorted")[entry not in ("topk", "kthvalue") :]
        given = dict(zip(order, args[1:], strict=False)) | kwargs
        sample.options = {key: given[key] for key in ("dim", "sorted") if key in given}
        if not given.get("sorted", True):
            sample.rule = "unsorted"
