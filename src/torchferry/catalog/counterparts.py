"""Each framework's own name for a PyTorch API, and back. A counterpart need not be exact."""

import re
from functools import cache

from torchferry.catalog.tables import Row, releases, shipped

# PyTorch's namespace, and where a framework keeps the namesakes of its members.
_NAMESPACES = {
    "paddle": {
        "torch": "paddle",
        "torch.Tensor": "paddle.Tensor",
        "torch.nn": "paddle.nn",
        "torch.nn.Module": "paddle.nn.Layer",
        "torch.nn.functional": "paddle.nn.functional",
        "torch.nn.utils": "paddle.nn.utils",
        "torch.optim": "paddle.optimizer",
        "torch.utils.data": "paddle.io",
        "torch.distributions": "paddle.distribution",
        **{
            f"torch.{n}": f"paddle.{n}" for n in ("amp", "autograd", "distributed", "fft", "linalg")
        },
    },
    "mindspore": {
        "torch": "mindspore.ops",
        "torch.nn.functional": "mindspore.ops",
        "torch.special": "mindspore.ops",
        "torch.linalg": "mindspore.ops",
        "torch.Tensor": "mindspore.Tensor",
        "torch.nn": "mindspore.nn",
        "torch.nn.Module": "mindspore.nn.Cell",
    },
}
# Unless a counterpart is labelled, these have none: their namesakes do something else.
_FALSE_FRIENDS = ("torch.equal", "torch.select", "torch.seed", "torch.range", "torch.fill")


@cache
def native_names(framework: str) -> frozenset[str]:
    return frozenset(row["api"] for row in releases(f"names-{framework}")[-1].rows)


@cache
def _labelled(framework: str) -> list[Row]:
    return [row for row in shipped("counterparts").rows if row["native"].startswith(framework)]


def native_name(api: str, framework: str) -> str | None:
    """The name in `paddle` or `mindspore` that does the job of PyTorch's `api`."""
    if found := next((row["native"] for row in _labelled(framework) if row["api"] == api), None):
        return found
    if api in _FALSE_FRIENDS:
        return None
    namespace, _, name = api.rpartition(".")
    home = _NAMESPACES[framework].get(namespace)
    capitalised = re.sub(r"(?<=[123])d$", "D", name) if framework == "paddle" else name
    spellings = (f"{home}.{capitalised}", f"{home}.{name}")
    return next((each for each in spellings if each in native_names(framework)), None)


def pytorch_names(native: str, known: frozenset[str]) -> list[str]:
    """Those of the `known` PyTorch names whose job `native` does."""
    framework = native.partition(".")[0]
    labelled = [row["api"] for row in _labelled(framework) if row["native"] == native]
    home, _, name = native.rpartition(".")
    namesakes = [
        api
        for namespace, there in _NAMESPACES[framework].items()
        for api in (f"{namespace}.{name}", f"{namespace}.{name[:-1]}d")
        if there == home and api in known and native_name(api, framework) == native
    ]
    return list(dict.fromkeys(labelled + namesakes))


@cache
def differences(framework: str) -> dict[str, list[str]]:
    """How a native namesake differs from each PyTorch API, where that has been measured."""
    found: dict[str, list[str]] = {}
    for row in shipped("differences").rows:
        for api in row["apis"].split() if row["target"] == framework else ():
            found.setdefault(f"torch.{api}", []).append(row["difference"])
    return found
