"""Finds where a model draws numbers that the two sides cannot share."""

from dataclasses import replace

from torchferry.verification import blame, randomness
from torchferry.verification.compare import Ruler
from torchferry.verification.result import Divergence
from torchferry.verification.sides import SideRun
from torchferry.verification.trials import Trial, gaps_between


def source_of_draw(
    ruler: Ruler, trial: Trial, original: SideRun, port: SideRun
) -> Divergence | None:
    """Where a side gives other numbers when it is run again, if it has reason to.

    A port that is random where the original draws nothing has no such excuse.
    """
    suspects = [(original, trial.original)]
    if randomness.surplus_draw(trial.original, trial.port):
        suspects.append((port, trial.port))
    for side, first in suspects:
        second = trial.again(side)
        gaps = gaps_between(ruler, first, second)
        if any(gap.exceeded for (kind, _), gap in gaps.items() if kind != "attribute"):
            found = blame.in_forward(blame.edges(ruler, first["calls"], second["calls"]))
            source = found or Divergence("values", "", module="")
            what = ", ".join(first["unshared"]) or f"a generator of the {side.tree.side}'s own"
            place = next(iter(first["unshared"].values()), None)
            path, line = place or (source.path, source.line)
            return replace(source, message=what, path=path, line=line)
    return None


def steady_edges(ruler: Ruler, trial: Trial, original: SideRun, port: SideRun) -> list[blame.Edge]:
    """The common edges that come before either side stops repeating itself."""
    unsteady: set[int] = set()
    for side, first in ((original, trial.original), (port, trial.port)):
        repeat = blame.edges(ruler, first["calls"], trial.again(side)["calls"])
        unsteady.update(id(edge.original) for edge in repeat if edge.gap.error > 0)
    path = blame.edges(ruler, trial.original["calls"], trial.port["calls"])
    marks = [not unsteady.isdisjoint((id(edge.original), id(edge.port))) for edge in path]
    return path[: [*marks, True].index(True)]
