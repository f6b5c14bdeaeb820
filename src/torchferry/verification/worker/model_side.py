"""One side of `verify --model`: builds the model, then runs the cases that it is sent."""

from __future__ import annotations

import collections
import copy
import importlib
import inspect
import os
import sys
from typing import Any

import numpy as np

from ...workers.wire import Array, Message
from .calls import Calls
from .session import Session, UsageError
from .values import as_array, leaves, nudged

SKETCH_SIZE = 262139  # A prime, so that no layout lines up with it.
CONTAINERS = (dict, collections.OrderedDict, list)


class ModelSide:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.framework = session.framework
        self.calls = Calls(session.framework, session.project, session.file("status"))
        self.calls.sketch_size = SKETCH_SIZE
        self.model: Any = None
        self.archive_names: list[str] = []
        self.weights: dict[str, Array] = {}
        self.attributes: list[tuple[Any, Any]] = []

    def serve(self) -> None:
        """Answers requests until told to stop. An error in the user's code is an answer."""
        while True:
            request = self.session.receive()
            try:
                reply = getattr(self, request.pop("do"))(**request)
            except (Exception, SystemExit) as error:
                reply = self.session.describe_failure(error)
                self._restore_attributes()
            self.session.send(reply)

    def build(
        self, module: str, expression: str, inputs: Message, archive_names: list[str]
    ) -> Message:
        self.session.seed(0)
        self.archive_names = archive_names
        self.model = self._evaluate(module, expression)
        self.framework.place(self.model)
        if self.framework.is_lazy(self.model):
            args, kwargs = self._arguments({k: self.framework.tensor(v) for k, v in inputs.items()})
            self.model.eval()
            self.model(*args, **kwargs)
        self.calls.name(self.model)
        members = [member for _, member in self.framework.modules(self.model)]
        state = self.framework.state(self.model)
        return {
            "state": {name: self.framework.read(tensor) for name, tensor in state.items()},
            "drawn": [name for name, tensor in state.items() if self.framework.drawn(tensor)],
            "parameters": [name for name, _ in self.model.named_parameters()],
            "keys": list(self.model.state_dict()),
            "modules": [self.calls.label(member) for member in members],
        }

    def _evaluate(self, module: str, expression: str) -> Any:
        root = self.session.project.root
        # A project may keep its packages in src/, and a script imports its neighbours.
        sys.path[:0] = [root, os.path.join(root, "src")]
        sys.path.append(os.path.join(root, *module.split(".")[:-1]))
        sys.argv = [module]
        try:
            namespace = vars(importlib.import_module(module))
        except ModuleNotFoundError as error:
            if not (module + ".").startswith(f"{error.name}."):
                raise
            raise UsageError(f"--model: there is no module {module!r} in {root}") from None
        api = self.framework.api
        try:
            model = eval(expression, {"torch": api, "nn": api.nn, **namespace})
            if callable(model) and not isinstance(model, self.framework.module_types):
                model = model()
        except (NameError, AttributeError, TypeError) as error:
            if self.session.place_of(error) is not None:
                raise
            raise UsageError(f"--model: cannot evaluate {expression!r}: {error}") from None
        if not isinstance(model, self.framework.module_types):
            raise UsageError(f"--model: {expression!r} gives {type(model).__name__}, not a module")
        return model

    def load(self, checkpoint: dict[str, Array]) -> Message:
        """The model's state after `load_state_dict`, which may rename or derive entries."""
        tensors = {name: self.framework.tensor(array) for name, array in checkpoint.items()}
        wrapped = [
            all(name.startswith("module.") for name in names)
            for names in (tensors, self.model.state_dict())
        ]
        if wrapped == [True, False]:  # Saved through DataParallel.
            tensors = {name.partition(".")[2]: tensor for name, tensor in tensors.items()}
        try:
            self.model.load_state_dict(tensors)
        except RuntimeError as error:
            raise UsageError(f"--weights does not fit the model: {error}") from None
        state = self.framework.state(self.model)
        return {"state": {name: self.framework.read(tensor) for name, tensor in state.items()}}

    def set_weights(self, weights: dict[str, Array]) -> Message:
        self.weights = weights
        return {}

    def run(
        self,
        inputs: dict[str, Array],
        training: bool,
        seed: int,
        gradients: bool = True,
        in_eval: tuple[str, ...] = (),
        again: bool = False,
        nudge: int = 0,
        trace_gradients: bool = False,
    ) -> Message:
        """One forward and backward pass. `again` first undoes what the last one left behind."""
        framework = self.framework
        if again:
            self._restore_attributes()
        self._save_attributes()
        self._reset(training, in_eval, nudge)
        self.session.seed(seed, natively=False)
        sources = {
            name: framework.tensor(nudged(array, nudge, -index % 2**31), gradients)
            for index, (name, array) in enumerate(inputs.items(), 1)
        }
        # Copies, because a model may write into its input, which a leaf does not allow.
        args, kwargs = self._arguments({k: framework.on(v).clone() for k, v in sources.items()})
        self.calls.take()
        self.calls.recording, self.calls.trace_gradients = True, trace_gradients
        try:
            outputs = dict(leaves(framework, self.model(*args, **kwargs), "output"))
        finally:
            self.calls.recording = False
        results = {"output": {path: as_array(framework, leaf) for path, leaf in outputs.items()}}
        if gradients:
            self._backward(outputs)
            results["parameter gradient"] = self._gradients(dict(self.model.named_parameters()))
            results["input gradient"] = self._gradients(sources)
        results["buffer"] = {name: framework.read(b) for name, b in self.model.named_buffers()}
        return {"results": results, "calls": self.calls.take(), **self.session.draws.take()}

    def _reset(self, training: bool, in_eval: tuple[str, ...], nudge: int) -> None:
        parameters = dict(self.model.named_parameters())
        for index, (name, tensor) in enumerate(self.framework.state(self.model).items()):
            array = self.weights.get(name)
            if array is not None and array.values.size == np.prod(list(tensor.shape)):
                trial = nudge if name in parameters else 0
                self.framework.assign(tensor, nudged(array, trial, index))
        self.model.zero_grad()
        if training:
            self.model.train()
        else:
            self.model.eval()
        for name, module in self.framework.modules(self.model):
            if name in in_eval:
                module.training = False

    def _backward(self, outputs: Message) -> None:
        """Weighs each output at random: under a plain sum, a softmax has no gradient."""
        framework, total = self.framework, None
        for index, path in enumerate(sorted(outputs)):
            output = outputs[path]
            if not framework.is_tensor(output) or not framework.on(output).requires_grad:
                continue
            if framework.dtype_of(output).startswith("complex"):
                output = framework.api.view_as_real(output)
            noise = np.random.RandomState(index).standard_normal(tuple(framework.on(output).shape))
            weights = Array(np.asarray(noise), framework.dtype_of(output))
            term = framework.api.sum(framework.api.mul(output, framework.tensor(weights)))
            term = framework.on(term).float()
            total = term if total is None else total + term
        if total is not None:
            framework.on(total).backward()

    def _gradients(self, tensors: Message) -> dict[str, Array]:
        gradients = {name: self.framework.on(tensor).grad for name, tensor in tensors.items()}
        return {name: self.framework.read(g) for name, g in gradients.items() if g is not None}

    def _save_attributes(self) -> None:
        """Notes the counters and caches that a forward pass may change."""
        tables = [vars(module) for _, module in self.framework.modules(self.model)]
        tables += [value for each in tables for value in each.values() if type(value) in CONTAINERS]
        self.attributes = [(table, copy.copy(table)) for table in tables]

    def _restore_attributes(self) -> None:
        for table, saved in self.attributes:
            table.clear()
            (table.extend if isinstance(table, list) else table.update)(saved)

    def _arguments(self, inputs: Message) -> tuple[list[Any], Message]:
        """Positional inputs are named by position. An .npz's names count if `forward` has one."""
        keywords = {name for name in inputs if not name.isdigit()}
        optional = set(self.archive_names)
        parameters = inspect.signature(self.model.forward).parameters
        open_ended = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
        if optional.isdisjoint(parameters) and not (open_ended and len(parameters) == 1):
            keywords -= optional
        args = [value for name, value in inputs.items() if name not in keywords]
        return args, {name: value for name, value in inputs.items() if name in keywords}
