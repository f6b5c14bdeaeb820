"""The original's and the port's part in an export. `verify`'s worker builds the model."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import Any

from ...verification.worker.model_side import ModelSide
from ...verification.worker.values import Opener
from ...workers.wire import Array, Message
from .formats import FORMATS, Specs

_QUOTED_FRAME = re.compile(r'File "(.*)", line (\d+)')
_QUOTED_ERROR = re.compile(r"^\s*(?:\w+\.)*(\w*(?:Error|Exception)\b.*)", re.MULTILINE)


class Side(ModelSide):
    def _tensors(self) -> Message:
        """The weights, and the tensors that modules keep as plain attributes."""
        held = self.held.of_modules(self.framework.modules(self.model))
        return {**self.held.tensors(held), **self.framework.state(self.model)}

    def give_tensors(self) -> Message:
        return {"tensors": {name: self.framework.read(x) for name, x in self._tensors().items()}}

    def take_tensors(self, tensors: dict[str, Array]) -> Message:
        for name, x in self._tensors().items():
            if name in tensors:
                own = self.framework.read(x)
                if own.shape == tensors[name].shape and own != tensors[name]:
                    self.framework.assign(x, tensors[name])
        return {}

    def _call(self, inputs: Message) -> tuple[Message, list[str]]:
        """The tensors in the result, by their paths, and the paths of its other values."""
        args, kwargs = self._arguments(inputs)
        with self.framework.api.no_grad():
            result = self.model(*args, **kwargs)
        leaves = dict(Opener(self.framework, everything=True).leaves(result, "output"))
        tensors = {path: x for path, x in leaves.items() if self.framework.is_tensor(x)}
        return tensors, [p for p, x in leaves.items() if p not in tensors and x is not None]

    def predict(self, inputs: dict[str, Array]) -> Message:
        self.model.eval()
        tensors, others = self._call({k: self.framework.tensor(v) for k, v in inputs.items()})
        return {
            "outputs": {k: self.framework.read(x) for k, x in tensors.items()},
            "others": others,
        }

    def save(self, path: str, specs: Specs) -> Message:
        named = {f"input_{key}" if key.isdigit() else key: spec for key, spec in specs.items()}
        outputs: list[str] = []

        def run(inputs: Sequence[Any]) -> tuple[Any, ...]:
            tensors, _ = self._call({key: inputs[n] for n, key in enumerate(specs)})
            outputs[:] = tensors
            return tuple(tensors.values())

        save = FORMATS[self.session.job["target"]].save
        os.chdir(self.session.job["folder"])  # MindSpore's compiler writes its failures here.
        try:
            save(self.framework.api.nn, self.model, run, named, path)
        except Exception as error:
            return self._explain(error)
        return {"inputs": list(named), "outputs": outputs}

    def _explain(self, error: Exception) -> Message:
        """Paddle's translator raises a new error, whose text quotes the user's traceback."""
        failure, text = self.session.describe_failure(error), str(error)
        frames = [(name, int(line)) for name, line in _QUOTED_FRAME.findall(text)]
        place = self.session.project.innermost(reversed(frames))
        if place is not None:
            failure.update(place=place, failure=_QUOTED_ERROR.findall(failure["failure"])[-1])
        return dict(failure, failure=failure["failure"].partition("\n\n---")[0])
