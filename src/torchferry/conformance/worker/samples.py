"""What a sample is, and how it travels between interpreters with different NumPy versions."""

from __future__ import annotations

import pickle
from dataclasses import dataclass, field
from typing import IO, Any

import numpy as np

MATCH, REFUSED, CRASH, WRONG = "match", "refused", "crash", "wrong"


@dataclass(frozen=True)
class Array:
    """A tensor's content. `storage` is the NumPy dtype, wider where NumPy lacks `dtype`."""

    dtype: str
    shape: tuple[int, ...]
    storage: str
    content: bytes

    @classmethod
    def of(cls, values: Any, dtype: str = "") -> Array:
        values = np.asarray(values)
        return cls(dtype or values.dtype.name, values.shape, values.dtype.name, values.tobytes())

    @property
    def values(self) -> Any:
        return np.frombuffer(self.content, self.storage).reshape(self.shape)

    def __str__(self) -> str:
        return f"{self.dtype}[{','.join(map(str, self.shape))}]"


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


class _Reader(pickle.Unpickler):
    """Admits only the classes above, under whatever name this package was imported."""

    def find_class(self, module: str, name: str) -> Any:
        classes = {"Array": Array, "Sample": Sample, "complex": complex}
        if name not in classes:
            raise pickle.UnpicklingError(f"unexpected class {module}.{name}")
        return classes[name]


def dump(value: Any, stream: IO[bytes]) -> None:
    pickle.dump(value, stream, protocol=4)
    stream.flush()


def load(stream: IO[bytes]) -> Any:
    return _Reader(stream).load()
