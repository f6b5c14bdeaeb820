"""Records what goes into and comes out of each module, so that a fault can be located."""

from __future__ import annotations

import contextlib
import json
import os
import threading
import time
import weakref
from typing import Any, Callable, Iterator

import numpy as np

from ...workers.wire import Message
from .session import RAISED_IN, Session
from .values import Opener, for_wire, sketch

clock = time.perf_counter  # A repeated run gets a false one.


class Calls:
    """Wraps `__call__` of every module class. Hooks will not do: native layers have others.

    Each event is an edge, "in" or "out", of one call of a named module. Calls by other threads
    and processes are not recorded.
    """

    def __init__(self, session: Session, inner_sketch: int, outer_sketch: int) -> None:
        self.session, self.framework, self.project = session, session.framework, session.project
        self.events: list[Message] = []
        self.inner_sketch, self.outer_sketch = inner_sketch, outer_sketch
        self._own_seconds = 0.0
        self._own_since = 0.0
        self._opener = Opener(self.framework, everything=False)
        self.recording = False
        self.trace_gradients = False
        self._labels: dict[int, tuple[Any, Message]] = {}
        self._stack: list[Any] = []
        self._owner = (os.getpid(), threading.get_ident())
        # A process that dies cannot say where it was, so it keeps that on disk.
        self._status = os.open(session.file("status"), os.O_WRONLY | os.O_CREAT)
        for module_type in self.framework.module_types:
            module_type.__call__ = self._watched(module_type.__call__)

    def name(self, root: Any, prefix: str = "") -> None:
        for path, module in self.framework.modules(root):
            if self.label(module) is None:
                label = {
                    "module": ".".join(filter(None, (prefix, path))),
                    "class": type(module).__name__,
                    "defined": self.project.forward_of(module),
                }
                self._labels[id(module)] = (weakref.ref(module), label)

    def label(self, module: Any) -> Message | None:
        reference, label = self._labels.get(id(module), (None, None))
        return label if reference is not None and reference() is module else None

    def current(self) -> Message | None:
        """The label of the innermost module that is running."""
        return self.label(self._stack[-1]) if self._stack else None

    @contextlib.contextmanager
    def own_work(self) -> Iterator[None]:
        began = self._own_since = self._watch()
        with self.session.own_work():
            yield
        self._own_seconds += self._watch() - began

    def users_seconds(self) -> float:
        """Inside `own_work`, a clock that has run only while the user's code did."""
        return self._own_since - self._own_seconds

    def _watch(self) -> float:
        return clock() - self.framework.own_seconds()

    def take(self) -> list[Message]:
        events, self.events = self.events, []
        return events

    def on_own_thread(self) -> bool:
        return self._owner == (os.getpid(), threading.get_ident())

    def before_call(self, module: Any, depth: int) -> None:
        """Runs before a call is recorded. `depth` is 0 for a call from outside any module."""

    def wants(self, edge: str, depth: int) -> bool:
        return True

    def _watched(self, call: Callable[..., Any]) -> Callable[..., Any]:
        def watched(*arguments: Any, **kwargs: Any) -> Any:
            module, args = arguments[0], arguments[1:]  # A keyword may have any name.
            inherited = self._stack and self._stack[-1] is module
            if not self.recording or inherited or not self.on_own_thread():
                return call(module, *args, **kwargs)
            with self.own_work():
                self.before_call(module, len(self._stack))
                label = self.label(module)
                if label is not None:
                    args, kwargs = self._record(label, "in", (args, kwargs))
            if label is None:
                return call(module, *args, **kwargs)
            self._stack.append(module)
            self._publish()
            try:
                result = call(module, *args, **kwargs)
            except Exception as error:
                with contextlib.suppress(AttributeError):
                    vars(error).setdefault(RAISED_IN, label)
                raise
            finally:
                self._stack.pop()
                self._publish()
            with self.own_work():
                return self._record(label, "out", result)

        return watched

    def _publish(self) -> None:
        os.lseek(self._status, 0, os.SEEK_SET)
        os.write(self._status, json.dumps(self.current()).encode() + b"\n")

    def _record(self, label: Message, edge: str, value: Any) -> Any:
        depth = len(self._stack)
        if not self.wants(edge, depth):
            return value
        leaves = list(self._opener.leaves(value))
        if depth or edge == "in":
            leaves = [(path, leaf) for path, leaf in leaves if self._is_small_enough(leaf)]
            values = for_wire(self.framework, leaves, self.inner_sketch)
        else:
            values = for_wire(self.framework, leaves, self.outer_sketch)
        event: Message = dict(
            label, edge=edge, depth=depth, called=self.project.here(), values=values
        )
        event["parent"] = self.current()
        self.events.append(event)
        if not self.trace_gradients:
            return value
        event["gradients"] = {}
        return self._tapped(value, event["gradients"], {})

    def _is_small_enough(self, leaf: Any) -> bool:
        """A graph's sparse matrix goes into every layer, and is far too large once it is dense."""
        framework = self.framework
        if not framework.is_tensor(leaf):
            return False
        return not framework.is_sparse(leaf) or np.prod(list(leaf.shape)) <= self.outer_sketch

    def _tapped(self, value: Any, gradients: Message, copies: dict[int, Any]) -> Any:
        """`value` with copies of its tensors, whose gradients are those of this edge alone."""
        framework = self.framework
        if type(value) in (list, tuple):
            return type(value)(self._tapped(item, gradients, copies) for item in value)
        if type(value) is dict:
            return {key: self._tapped(item, gradients, copies) for key, item in value.items()}
        if not framework.is_differentiable(value):
            return value
        if id(value) not in copies:
            position = str(len(copies))

            def keep(gradient: Any) -> None:
                if gradient is not None:
                    gradients[position] = sketch(framework.read(gradient), self.inner_sketch)

            copies[id(value)] = framework.tapped(value, keep)
        return copies[id(value)]
