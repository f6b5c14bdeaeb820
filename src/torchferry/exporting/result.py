"""What `export` returns."""

from dataclasses import dataclass, field

from torchferry.verification.result import Verification


@dataclass
class Export:
    """`verification` compares the exported model with PyTorch. Unless it is `ok`, `files` is empty.

    `inputs` and `outputs` name the exported model's tensors, in its order.
    """

    verification: Verification
    files: list[str] = field(default_factory=list)
    inputs: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return self.verification.ok
