"""One side of `verify --script`: runs the script, and pauses it after every training step."""

from __future__ import annotations

import collections
import os
import random
import runpy
import sys
import weakref
from typing import Any, Callable

import numpy as np

from ...workers.wire import Message
from .calls import Calls
from .draws import LOADER
from .frameworks import wrap
from .session import Session
from .values import nudged

SKETCH_SIZE = 251  # A prime, so that no layout lines up with it.
# Between two pauses. Inner calls only help to locate a fault, so the first ones are enough.
MAX_INNER_EVENTS = 4000
MAX_OUTER_CALLS = 200


class ScriptSide(Calls):
    """Sends "start" when weights are first used, "step", "calls" in long stretches without a
    step, and "end". A script with no optimizer takes one step for each `backward()`.
    """

    def __init__(self, session: Session) -> None:
        super().__init__(session.framework, session.project, session.file("status"))
        self.session = session
        self.sketch_size = SKETCH_SIZE
        self.built: list[Any] = []
        self.roots: dict[str, Any] = {}
        self.loose: dict[str, Any] = {}
        self.root_classes: collections.Counter[str] = collections.Counter()
        self.losses: list[float] = []
        self.loss_place: Any = None
        self.loss_dtype = ""
        self.has_optimizer = False
        self.open_steps = 0
        self.losses_before_step = 0
        self.in_backward = False
        self.escaped: Message = {}
        self.outer_calls = 0
        self.inner_events: collections.Counter[bool] = collections.Counter()

    def serve(self) -> None:
        job, api = self.session.job, self.framework.api
        wrap(api.nn.Module, "__init__", self._build_module)
        wrap(api.optim.Optimizer, "__init__", self._build_optimizer)
        for owner in self.framework.backward_owners():
            wrap(owner, "backward", self._backward)
        wrap(api, "save", self._save)
        wrap(np.random, "seed", self._seed_numpy)
        if hasattr(sys, "addaudithook"):
            sys.addaudithook(self._audit)
        self.framework.hook_steps(self._before_step, self._after_step)
        script = os.path.join(self.project.root, job["script"])
        sys.path[:0] = [os.path.dirname(script), self.project.root]
        sys.argv = [job["script"], *job["arguments"]]
        self.session.seed(0)
        self.recording = True
        try:
            runpy.run_path(script, run_name="__main__")
        except SystemExit as leaving:
            if leaving.code:
                raise
        self._close_manual_step()
        self._pause("end")

    def before_call(self, module: Any, depth: int) -> None:
        if self.in_backward:
            return
        if depth == 0:
            self._close_manual_step()
            self.outer_calls += 1
            if self.outer_calls > MAX_OUTER_CALLS:
                self._pause("calls")
        # A layer that is made on the spot inside `forward` has no weights to share.
        if self.label(module) is None and (depth == 0 or self.framework.state(module)):
            self._meet(module)

    def wants(self, edge: str, depth: int) -> bool:
        if self.in_backward:  # Activation checkpointing runs modules again.
            return False
        if depth == 0:
            return True
        training = bool(self.framework.api.is_grad_enabled())
        self.inner_events[training] += 1
        return self.inner_events[training] <= MAX_INNER_EVENTS

    def _seed_numpy(self, seed_numpy: Callable[..., None], *args: Any, **kwargs: Any) -> None:
        """Loaders' workers seed Python's generator alike on both sides, but not NumPy's."""
        if self.on_own_thread() or self.session.draws.lane() != LOADER:
            seed_numpy(*args, **kwargs)
        else:
            seed = random.getrandbits(31)
            seed_numpy(seed)
            self.session.draws.restart(seed)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
            opener = sys._getframe(1).f_code.co_filename
            if self.project.path_of(opener) is not None:
                self._note_write(arguments[0])

    def _save(self, save: Callable[..., None], *args: Any, **kwargs: Any) -> None:
        self._note_write(args[1] if len(args) > 1 else kwargs.get("f"))
        save(*args, **kwargs)

    def _note_write(self, file: Any) -> None:
        if isinstance(file, (str, os.PathLike)):
            path = os.path.realpath(file)
            if not path.startswith((self.session.job["scratch"], "/dev/")):
                self.escaped.setdefault(path, self.project.here())

    def _build_module(self, build: Callable[..., None], *args: Any, **kwargs: Any) -> None:
        build(*args, **kwargs)
        self.built.append(weakref.ref(args[0]))

    def _build_optimizer(self, build: Callable[..., None], *args: Any, **kwargs: Any) -> None:
        self.has_optimizer = True
        build(*args, **kwargs)

    def _outermost(self, module: Any) -> Any:
        """The largest model that holds `module`: a script may call only its parts."""
        self.built = [reference for reference in self.built if reference() is not None]
        best, best_size = module, 0
        for candidate in [reference() for reference in self.built]:
            if candidate is not None and self.label(candidate) is None:
                members = [member for _, member in self.framework.modules(candidate)]
                if len(members) > best_size and any(member is module for member in members):
                    best, best_size = candidate, len(members)
        return best

    def _meet(self, module: Any) -> None:
        """Names a model. The first with weights has PyTorch's names; others get their class's."""
        root = self._outermost(module)
        prefix = type(root).__name__
        if not self.framework.state(root):
            self.name(root, prefix)
            return
        self.root_classes[prefix] += 1
        if self.root_classes[prefix] > 1:
            prefix += f"#{self.root_classes[prefix]}"
        prefix = prefix if self.roots else ""
        known = self._state()
        self.name(root, prefix)
        self.roots[prefix] = root
        if not self.framework.is_lazy(root):
            self._start(root, {name: t for name, t in self._state().items() if name not in known})

    def _state(self) -> Message:
        """Every tensor that training may change, once each."""
        tensors: dict[int, tuple[str, Any]] = {}
        for prefix, root in self.roots.items():
            if not self.framework.is_lazy(root):
                for name, tensor in self.framework.state(root).items():
                    tensors.setdefault(id(tensor), (prefix + "." * bool(prefix) + name, tensor))
        for name, tensor in self.loose.items():
            tensors.setdefault(id(tensor), (name, tensor))
        return dict(tensors.values())

    def _start(self, root: Any, state: Message) -> None:
        framework = self.framework
        values = {name: framework.read(tensor) for name, tensor in state.items()}
        drawn = [name for name, tensor in state.items() if framework.drawn(tensor)]
        labels = [self.label(member) for _, member in framework.modules(root)]
        self.session.send({"event": "start", "state": values, "drawn": drawn, "modules": labels})
        for name, array in self.session.receive().get("weights", {}).items():
            framework.assign(state[name], array)
        if self.session.job["nudge"]:
            for index, (name, tensor) in enumerate(state.items()):
                if framework.on(tensor).requires_grad:
                    framework.assign(tensor, nudged(values[name], self.session.job["nudge"], index))

    def _backward(self, backward: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        if self.in_backward or not self.on_own_thread():
            return backward(*args, **kwargs)
        self._close_manual_step()
        roots = args[0] if args else kwargs["tensors"]
        roots = roots if isinstance(roots, (list, tuple)) else [roots]
        self.losses.append(sum(float(self.framework.read(r).values.sum().real) for r in roots))
        self.loss_place, self.loss_dtype = self.project.here(), self.framework.dtype_of(roots[0])
        self.in_backward = True
        try:
            return backward(*args, **kwargs)
        finally:
            self.in_backward = False

    def _before_step(self, optimizer: Any, *_: Any) -> None:
        if self.on_own_thread():
            self.open_steps += 1  # One optimizer may wrap another.
            self.has_optimizer = True
            self.losses_before_step = len(self.losses)

    def _after_step(self, optimizer: Any, *_: Any) -> None:
        if not self.on_own_thread():
            return
        self.open_steps -= 1
        if self.open_steps:
            return
        known = {id(tensor) for tensor in self._state().values()}
        for group in optimizer.param_groups:
            for tensor in group["params"]:
                if id(tensor) not in known:
                    self.loose[f"<parameter {len(self.loose)}>"] = tensor
        # Accumulated losses add up. A closure's first is the loss before the update.
        del self.losses[self.losses_before_step or 1 :]
        self._step(self.project.here())

    def _close_manual_step(self) -> None:
        if self.losses and not self.has_optimizer:
            self._step(self.loss_place)

    def _step(self, place: Any) -> None:
        losses, self.losses = self.losses, []
        loss = sum(losses) if losses else None
        self._pause("step", loss=loss, loss_dtype=self.loss_dtype, place=place)

    def _pause(self, event: str, **details: Any) -> None:
        framework, state = self.framework, self._state()
        self.outer_calls = 0
        self.inner_events.clear()
        values = {name: framework.read(tensor) for name, tensor in state.items()}
        message = dict(details, event=event, state=values, calls=self.take())
        message.update(self.session.draws.take(), loss_place=self.loss_place, escaped=self.escaped)
        sys.stdout.flush()
        self.session.send(message)
        while self.session.receive()["do"] == "gradients":
            gradients = {name: framework.on(tensor).grad for name, tensor in state.items()}
            self.session.send({k: framework.read(g) for k, g in gradients.items() if g is not None})
