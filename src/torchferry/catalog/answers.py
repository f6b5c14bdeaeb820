"""What `lookup` returns."""

from dataclasses import dataclass
from typing import Literal

# The first three say what `convert` does. On Ascend the code stays PyTorch, and "documented",
# "some chips", "unsupported" and "unverified" say what the vendor's tables hold.
Status = Literal["direct", "support code", "unsupported", "documented", "some chips", "unverified"]


@dataclass(frozen=True)
class Fact:
    """`evidence` starts with "measured", "documented" or "model-labelled", then says where."""

    text: str
    evidence: str


@dataclass(frozen=True)
class Support:
    """`emitted` is what `convert` writes. `counterpart` is the target's nearest own name."""

    target: str
    status: Status
    emitted: str | None
    counterpart: str | None
    facts: tuple[Fact, ...]


@dataclass(frozen=True)
class Answer:
    """`api` is a PyTorch name, or a target's own name that has no PyTorch counterpart."""

    api: str
    targets: tuple[Support, ...]
