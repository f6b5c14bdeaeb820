"""What a sample is."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from ...workers.wire import Array, Message

MATCH, REFUSED, CRASH, WRONG = "match", "refused", "crash", "wrong"


@dataclass
class Sample:
    """A piece of PyTorch source with its inputs, and what PyTorch made of them."""

    form: str
    body: str  # Of a function that takes `parameters`, after `layer` if there is one.
    parameters: tuple[str, ...]
    calls: list[list[Array]]  # Several calls share one function and one layer.
    tracked: tuple[str, ...] = ()  # The parameters that require a gradient.
    written: tuple[str, ...] = ()  # Those written in place, which therefore cannot be leaves.
    annotated: bool = False  # Whether the converter is told that the parameters are tensors.
    layer: str = ""  # An expression over `layer_inputs`.
    layer_inputs: dict[str, Array] = field(default_factory=dict)
    state: dict[str, Array] = field(default_factory=dict)
    training: bool = True
    differentiate: bool = True
    rule: str = ""  # The entry of `unspecified.RULES` that applies.
    options: dict[str, Any] = field(default_factory=dict)  # The arguments that the rule reads.
    origin: str = "op_db"
    rank: int = 0  # A slice takes the lowest ranks.
    expected: dict[str, Any] = field(default_factory=dict)
    rounding: dict[str, float] = field(default_factory=dict)  # Allowed for PyTorch's own error.

    @classmethod
    def from_wire(cls, fields: Message) -> Sample:
        """A sample travels as `vars(sample)`, and JSON has no tuples."""
        tuples = {name: tuple(fields[name]) for name in ("parameters", "tracked", "written")}
        return cls(**{**fields, **tuples})

    def functions(self) -> tuple[str, str]:
        """The source of the call and of the layer's constructor, each without `def name`."""
        annotation = ": torch.Tensor" if self.annotated else ""
        parameters = ["layer"] * bool(self.layer) + [p + annotation for p in self.parameters]
        body = "".join(f"    {line}\n" for line in self.body.splitlines())
        build = f"({', '.join(self.layer_inputs)}):\n    return {self.layer}\n"
        return f"({', '.join(parameters)}):\n{body}", build if self.layer else ""

    def describe(self) -> str:
        lines = [line.strip() for line in self.body.splitlines()]
        if self.layer:
            lines.insert(0, f"layer = {self.layer}" + ("" if self.training else ".eval()"))
        code = "; ".join(line[7:] if line.startswith("return ") else line for line in lines)
        inputs = (" ".join(map("{}={}".format, self.parameters, call)) for call in self.calls)
        return f"{code}  # {', then '.join(inputs)}".rstrip(" #")
