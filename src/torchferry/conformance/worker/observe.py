"""Runs one sample and notes everything that it did. PyTorch and the target both go through here."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np

from ...workers.wire import Array
from .samples import Sample
from .unspecified import RULES


class Observer:
    """An observation maps labels such as `result[0]`, `a.grad` or `a afterwards` to plain data."""

    def __init__(self, harness: Any) -> None:
        self.harness = harness

    def tensor(self, array: Array) -> Any:
        return self.harness.make_tensor(array.values.copy(), array.dtype)

    def read(self, tensor: Any) -> Array:
        values, dtype, shape = self.harness.read(tensor)
        return Array(np.array(values).reshape(shape), dtype)

    def observe(
        self, sample: Sample, call: Callable[..., Any], build: Any, seed: int | None = None
    ) -> dict[str, Any]:
        layers = [self._layer(sample, build)] if sample.layer else []
        if seed is not None:
            self.harness.seed(seed)
        seen: dict[str, Any] = {}
        for number, arrays in enumerate(sample.calls, 1):
            prefix = f"call {number}: " if len(sample.calls) > 1 else ""
            for label, value in self._call(sample, call, layers, arrays).items():
                seen[prefix + label] = value
        for layer in layers:
            state = self.harness.layer_state(layer)
            seen["state keys"] = list(state)
            seen.update((f"state {key}", self.read(value)) for key, value in state.items())
            self._note_gradients(self.harness.layer_parameters(layer), "layer.", seen)
        return seen

    def _layer(self, sample: Sample, build: Callable[..., Any]) -> Any:
        layer = build(*map(self.tensor, sample.layer_inputs.values()))
        state = {key: self.tensor(array) for key, array in sample.state.items()}
        self.harness.prepare_layer(layer, state, sample.training)
        return layer

    def _call(
        self, sample: Sample, call: Callable[..., Any], layers: list[Any], arrays: list[Array]
    ) -> dict[str, Any]:
        given = dict(zip(sample.parameters, map(self.tensor, arrays)))
        leaves = {name: given[name] for name in sample.tracked if sample.differentiate}
        for name, leaf in leaves.items():
            self.harness.track(leaf)
            if name in sample.written:
                given[name] = self.harness.clone(leaf)
        result = call(*layers, *given.values())
        seen: dict[str, Any] = {}
        outputs: dict[str, Any] = {}
        self._note(result, "result", seen, outputs)
        if sample.form == "in-place":
            seen["returns its receiver"] = result is given[sample.written[0]]
        for (name, tensor), before in zip(given.items(), arrays):
            after = self.read(tensor)
            seen[f"{name} afterwards"] = before if after == before else after
        if sample.differentiate:
            roots, weights = self._roots(sample, outputs, seen)
            self._backward(roots, weights, leaves)
            self._note_gradients(leaves, "", seen)
        return seen

    def _note(self, value: Any, label: str, seen: dict[str, Any], outputs: dict[str, Any]) -> None:
        if self.harness.is_tensor(value):
            seen[label] = self.read(value)
            outputs[label] = value
        elif isinstance(value, (tuple, list)):
            seen[label] = f"a sequence of {len(value)}"
            names = getattr(value, "_fields", None) or getattr(value, "__match_args__", None)
            if names:
                seen[f"{label} fields"] = list(names)
            for index, item in enumerate(value):
                self._note(item, f"{label}[{index}]", seen, outputs)
        elif isinstance(value, dict):
            seen[label] = f"a mapping with keys {list(value)}"
            for key, item in value.items():
                self._note(item, f"{label}[{key!r}]", seen, outputs)
        elif isinstance(value, (np.ndarray, np.generic)):
            seen[label] = "a NumPy value"
            seen[f"{label} values"] = Array(np.array(value))
        elif value is None or type(value) in (bool, int, float, complex, str):
            seen[label] = value
        else:
            seen[label] = f"an instance of {type(value).__name__}"

    def _roots(self, sample: Sample, outputs: dict[str, Any], seen: dict[str, Any]) -> Any:
        """The terms of a weighted sum, since a plain sum hides errors that permute or cancel."""
        rule = RULES[sample.rule]
        roots, weights = [], []
        for position, (label, output) in enumerate(outputs.items()):
            if not self.harness.is_tracked(output) or not rule.differentiates(position):
                continue
            shape, dtype = seen[label].shape, seen[label].dtype
            if dtype.startswith("complex"):
                output, shape = self.harness.as_real(output), (*shape, 2)
            steps = np.arange(int(np.prod(shape))) * (0.0 if rule.unordered else 1.7)
            weight = (np.cos(steps + position) + 0.25).reshape(shape)
            wide = dtype in ("float64", "complex128")
            roots.append(output)
            weights.append(self.tensor(Array(weight.astype("float64" if wide else "float32"))))
        return roots, weights

    def _backward(self, roots: list[Any], weights: list[Any], leaves: dict[str, Any]) -> None:
        if roots:
            self.harness.backward(roots, weights, None)

    def _note_gradients(self, leaves: dict[str, Any], prefix: str, seen: dict[str, Any]) -> None:
        for name, leaf in leaves.items():
            gradient = self.harness.gradient(leaf)
            if gradient is not None:
                seen[f"{prefix}{name}.grad"] = self.read(gradient)
