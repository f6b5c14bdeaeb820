"""Compares two models as they were built, before the port is given PyTorch's weights."""

import math
from collections.abc import Callable

from torchferry.verification import randomness
from torchferry.verification.compare import Gap, Ruler
from torchferry.verification.trials import Gaps
from torchferry.workers.wire import Message

# For what a right port may hold otherwise. It counts as excused, whatever its size.
FREE = Gap(distance=1.0, noise=math.inf)


def built_gaps(
    ruler: Ruler, original: Message, port: Message, build_again: Callable[..., Message]
) -> Gaps:
    """`build_again` builds the original in a new run, with changes to its job."""
    lined_up = randomness.line_up(original, port)
    gaps = {}
    for name, gap in randomness.starting_gaps(ruler, original, port, lined_up):
        # A port may do without a cache that is no part of a checkpoint, or have its own.
        if gap.kind != "structure" or name in original["keys"] or name in port["keys"]:
            gaps["weight", name] = gap
    if {*port["keys"]} <= {*original["keys"], *original["state"]}:  # Or else it has its own keys.
        for name in sorted({*original["keys"]} ^ {*port["keys"]}):
            gaps["weight", name] = Gap(kind="structure", fault="is in only one side's state_dict")
    for name, gap in ruler.held_gaps(original["attribute"], port["attribute"]):
        free = randomness.is_free(original["drawn attributes"].get(name), lined_up)
        gaps["attribute", name] = FREE if gap.exceeded and free and gap.kind == "values" else gap
    if any(kind == "attribute" and gap.exceeded for (kind, _), gap in gaps.items()):
        repeat = build_again(false_clock=True)
        varied = ruler.held_gaps(original["attribute"], repeat["attribute"])
        gaps.update((("attribute", name), FREE) for name, gap in varied if gap.error)
    # A table of sines magnifies the rounding of its frequencies.
    for nudge in (1, 3):
        if beyond := [key for key, gap in gaps.items() if gap.exceeded and gap.pair is not None]:
            control = build_again(nudge=nudge)
            noise = dict(ruler.held_gaps(original["attribute"], control["attribute"]))
            for kind, name in beyond:
                if kind == "weight":
                    noise[name] = ruler.gap(original["state"][name], control["state"].get(name))
                gaps[kind, name] = gaps[kind, name].beside(noise.get(name, Gap()))
    return gaps
