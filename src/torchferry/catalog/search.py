"""`lookup`: from a name in any of the frameworks to what the catalog knows of it."""

from functools import cache

from torchferry.catalog import ascend, fluid, mindspore
from torchferry.catalog.answers import Answer, Support
from torchferry.catalog.counterparts import native_names, pytorch_names
from torchferry.catalog.facts import Facts
from torchferry.catalog.measured import shipped_names
from torchferry.catalog.tables import listing, shipped
from torchferry.errors import TorchferryError
from torchferry.scan.torch_names import star_names, usual_path
from torchferry.settings import TARGETS

# How people shorten names, in the order that they are tried.
_PREFIXES = {
    "F.": ("torch.nn.functional.",),
    "dist.": ("torch.distributed.",),
    "ms.": ("mindspore.",),
    "paddle.fluid.": ("fluid.",),
    "torch.npu.": ("torch.cuda.",),
    "torch_npu.npu.": ("torch.cuda.",),
    "": (
        "",
        "torch.",
        "torch.nn.functional.",
        "torch.nn.",
        "torch.Tensor.",
        "torch.optim.",
        "mindspore.",
        "fluid.",
    ),
}
_NAMESPACES = (
    "torch torch.nn torch.nn.functional torch.nn.init torch.optim torch.linalg torch.special"
    " torch.fft"
)


def lookup(name: str | None = None, *, to: str | None = None) -> tuple[Answer, ...]:
    """Each target's counterpart of a PyTorch, MindSpore, Paddle or fluid name, with the evidence.

    A target's name gives one answer for each PyTorch API that it stands for. No name gives the
    whole catalog. An unknown name raises `TorchferryError`, which suggests near ones.
    """
    if to is not None and to not in TARGETS:
        raise TorchferryError(f"unknown target {to!r}; choose from {', '.join(TARGETS)}")
    targets, facts = (to,) if to else TARGETS, Facts(in_bulk=name is None)
    if name is None:
        return _everything(targets, facts)
    typed = name.strip().removesuffix("()")
    for short, longs in _PREFIXES.items():
        for long in longs if typed.startswith(short) else ():
            if answers := _answers(long + typed.removeprefix(short), targets, facts):
                return answers
    raise TorchferryError(f"the catalog has no {name!r}.{_suggestion(typed)}")


def _answers(name: str, targets: tuple[str, ...], facts: Facts) -> tuple[Answer, ...]:
    framework = name.partition(".")[0]
    if framework == "fluid":
        apis = list(dict.fromkeys(row["api"] for row in fluid.rows_naming(name)))
    elif framework in ("mindspore", "paddle"):
        if name not in native_names(framework) and not mindspore.dynamic_shapes(name):
            return ()
        apis = pytorch_names(name, _pytorch_names())
        if not apis:
            return (_native_only(name, facts),)
    else:
        apis = _real_names(name)
    return tuple(
        Answer(api, tuple(facts.support(api, t, name if t == framework else None) for t in targets))
        for api in apis
    )


def _native_only(name: str, facts: Facts) -> Answer:
    framework = name.partition(".")[0]
    known = tuple(facts.native_facts(name)) if framework == "mindspore" else ()
    return Answer(
        name,
        (
            Support(
                framework,
                "documented" if mindspore.dynamic_shapes(name) else "unverified",
                None,
                name,
                known,
            ),
        ),
    )


def _real_names(name: str) -> list[str]:
    """The PyTorch APIs that a name stands for: itself, or what a vendor misprinted as it."""
    if not name.startswith("torch"):
        return []
    if misprinted := [row["api"] for row in shipped("fluid-1.8").rows if row["misprint"] == name]:
        return misprinted
    module, _, member = name.rpartition(".")
    if name in _pytorch_names() or member in star_names(module):
        return [name]
    if entry := ascend.catalog().find(name):
        return [
            name
            if name.startswith("torch.") and "npu" not in name and name != entry.row["misprint"]
            else entry.api
        ]
    usual = usual_path(module, member)
    return [usual] if usual else []


@cache
def _pytorch_names() -> frozenset[str]:
    from torchferry.targets.support_index import support_index

    exported = (f"{module}.{name}" for module in _NAMESPACES.split() for name in star_names(module))
    methods = (f"torch.Tensor.{name}" for name in support_index("paddle").tensor["METHODS"])
    return frozenset((*ascend.catalog().entries, *fluid.published(), *exported, *methods))


def _everything(targets: tuple[str, ...], facts: Facts) -> tuple[Answer, ...]:
    measured = {name for target in targets for name in shipped_names(target)}
    names = {
        *ascend.catalog().entries,
        *fluid.published(),
        *(n for n in measured if n.startswith("torch")),
    }
    answers = [
        Answer(api, tuple(facts.support(api, target) for target in targets))
        for api in sorted(names, key=_reading_order)
    ]
    shown = {support.counterpart for answer in answers for support in answer.targets}
    unshown = sorted(set(mindspore.rows()) - shown) if "mindspore" in targets else []
    return (*answers, *(_native_only(name, facts) for name in unshown))


def _reading_order(api: str) -> tuple[bool, int, str]:
    """Public names with short paths are the ones that people look for."""
    return "._" in api, api.count("."), api.lower()


def _suggestion(typed: str) -> str:
    import difflib

    names = _pytorch_names() | fluid.successors().keys()
    if typed.startswith(("mindspore", "ms.", "ops.")):
        names = native_names("mindspore")
    elif typed.startswith("paddle") and "fluid" not in typed:
        names = native_names("paddle")
    # Comparing last parts first keeps this quick, and a shared namespace from counting as likeness.
    tails = {name.rpartition(".")[2].lower() for name in names}
    close = difflib.get_close_matches(typed.rpartition(".")[2].lower(), tails, n=4, cutoff=0.7)
    near = [name for name in names if name.rpartition(".")[2].lower() in close]
    best = difflib.get_close_matches(typed, near, n=4, cutoff=0)
    return (
        f" Did you mean {listing(best, 'or')}?"
        if best
        else " Give a full name, such as torch.split."
    )
