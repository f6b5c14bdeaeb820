"""What `verify` returns."""

import statistics
from dataclasses import dataclass, field
from typing import Literal

from torchferry.findings import Finding

# "partial": nothing differs, but a warning names something that could not be compared.
# "failed": the original did not run, so there was nothing to compare with.
Status = Literal["match", "partial", "mismatch", "failed"]
Kind = Literal["values", "shape", "dtype", "structure", "crash", "hang", "segfault"]
Side = Literal["original", "port"]


@dataclass(frozen=True)
class Operation:
    """A call, operator or subscript in the user's code. `inputs` are like `float32[2,8]`."""

    name: str
    direction: Literal["forward", "backward"]
    path: str
    line: int
    inputs: list[str]

    def __str__(self) -> str:
        inputs = f" of {', '.join(self.inputs)}" if self.inputs else ""
        return f"`{self.name}`{inputs} at {self.path}:{self.line}, in the {self.direction} pass"


@dataclass(frozen=True)
class Divergence:
    """The first place where the port parts from the original, or where either broke down.

    `module` is a name as in `named_modules()`, so the model itself is "". `path` and `line` are
    in the tree of `side`; `source_path` and `source_line` are the same place in the original.
    Steps count from 1, and step 0 stands for the weights before any training.
    """

    kind: Kind
    message: str
    side: Side = "port"
    module: str | None = None
    class_name: str | None = None
    path: str | None = None
    line: int | None = None
    source_path: str | None = None
    source_line: int | None = None
    tensor: str | None = None
    error: float | None = None
    tolerance: float | None = None
    case: str | None = None
    step: int | None = None
    log: str = ""
    operation: Operation | None = None


@dataclass(frozen=True)
class Case:
    """One mode at one set of axis sizes. `errors` has the largest for each kind of result.

    Floating-point inputs are multiplied by `scale`.
    """

    mode: Literal["eval", "train"]
    sizes: dict[str, int]
    matches: bool
    errors: dict[str, float]
    scale: float = 1.0


@dataclass(frozen=True)
class Layer:
    """The largest errors in a module's outputs and in its own parameters' gradients."""

    module: str
    class_name: str
    output_error: float | None
    gradient_error: float | None


@dataclass(frozen=True)
class Step:
    """`parameter_error` is the distance between all weights, over how far they have moved."""

    step: int
    original_loss: float | None
    port_loss: float | None
    parameter_error: float
    original_seconds: float | None = None
    port_seconds: float | None = None


@dataclass
class Coverage:
    """What was compared, and how much of the port ran. A statement counts as one line.

    `never_ran` gives, for each file that was loaded, the first and last line of each stretch.
    """

    tensors: int = 0
    steps: int = 0
    printed_lines: int = 0
    files: list[str] = field(default_factory=list)
    lines: int = 0
    lines_run: int = 0
    never_ran: dict[str, list[list[int]]] = field(default_factory=dict)
    never_imported: list[str] = field(default_factory=list)


@dataclass
class Verification:
    """`cases`, `scaled_cases` and `layers` are filled for a model, and `steps` for a script."""

    subject: str
    target: str
    status: Status = "match"
    first_divergence: Divergence | None = None
    frameworks: dict[Side, str] = field(default_factory=dict)
    tolerances: dict[str, float] = field(default_factory=dict)
    cases: list[Case] = field(default_factory=list)
    layers: list[Layer] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    scaled_cases: list[Case] = field(default_factory=list)
    coverage: Coverage = field(default_factory=Coverage)

    @property
    def ok(self) -> bool:
        return self.status in ("match", "partial")

    @property
    def seconds_per_step(self) -> dict[Side, float]:
        """The median, without the first step, which includes loading and compiling."""
        original = [s.original_seconds for s in self.steps[1:] if s.original_seconds is not None]
        port = [s.port_seconds for s in self.steps[1:] if s.port_seconds is not None]
        if not original or not port:
            return {}
        return {"original": statistics.median(original), "port": statistics.median(port)}
