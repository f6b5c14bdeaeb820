"""Keeps count of a script's models and optimizers, and gives their tensors names."""

from __future__ import annotations

import collections
import weakref
from typing import Any, Callable, NamedTuple

from ...workers.wire import Message
from .calls import Calls
from .frameworks import wrap
from .project import Place

# A search may make an optimizer for every trial. Only the latest are kept.
MAX_OPTIMIZERS = 15


class _Built(NamedTuple):
    module: Any  # A weak reference.
    title: str
    place: Place


class Census:
    """The first model that is called has PyTorch's names; later ones begin with their class.

    A model that has not been called is idle. Its names begin as `Net@2` does, for the second `Net`
    that was built or copied.
    """

    def __init__(self, calls: Calls) -> None:
        self.calls, self.framework = calls, calls.framework
        self.roots: dict[str, Any] = {}
        self.loose: dict[str, Any] = {}
        self.has_optimizer = False
        self.stepped: list[Any] = []
        self._weightless: dict[str, Any] = {}
        self._built: list[_Built] = []
        self._idle: dict[str, Any] = {}
        self._counts: collections.Counter[str] = collections.Counter()
        api = self.framework.api
        for name in ("__init__", "__setstate__"):
            wrap(api.nn.Module, name, self._build_module)
        wrap(api.optim.Optimizer, "__init__", self._build_optimizer)

    def meet(self, module: Any) -> Any:
        """Names the model that holds `module`, and returns it."""
        root = self._outermost(module)
        prefix = type(root).__name__
        if not self.framework.state(root):
            self._weightless.setdefault(prefix, weakref.ref(root))
        else:
            prefix = self._numbered(prefix, "#")
            prefix = prefix if self.roots else ""
            self.roots[prefix] = root
        self.calls.name(root, prefix)
        return root

    def adopt(self, optimizer: Any) -> None:
        """Notes an optimizer that steps, and names its parameters that are in no called model."""
        self.has_optimizer = True
        if not any(optimizer is other for other in self.stepped):
            self.stepped = [*self.stepped[-MAX_OPTIMIZERS:], optimizer]
        known = {id(tensor) for tensor in self.state().values()}
        for tensor in parameters_of(optimizer):
            if id(tensor) not in known:
                self.loose[f"<parameter {len(self.loose)}>"] = tensor

    def state(self, idle: bool = False) -> Message:
        """Every tensor that training may change, once each."""
        tensors: dict[int, tuple[str, Any]] = {}
        for group in (self.roots, None, self._idle if idle else {}):
            for name, tensor in self.loose.items() if group is None else self._tensors(group):
                tensors.setdefault(id(tensor), (name, tensor))
        return dict(tensors.values())

    def modules(self) -> list[tuple[str, Any]]:
        weightless = {name: reference() for name, reference in self._weightless.items()}
        members: dict[int, tuple[str, Any]] = {}
        for prefix, root in {**self.roots, **weightless, **self._idle}.items():
            for name, member in self.framework.modules(root) if root is not None else ():
                members.setdefault(id(member), (".".join(filter(None, (prefix, name))), member))
        return list(members.values())

    def find_idle(self) -> list[Message]:
        """Returns their labels. They are held until `release_idle`, even if the script ends."""
        alive = self._uncalled()
        parts = {id(child) for module, _ in alive for child in module.children()}
        found = [(m, built) for m, built in alive if id(m) not in parts and self.framework.state(m)]
        self._idle = {built.title: module for module, built in found}
        return [
            {"module": built.title, "class": type(module).__name__, "defined": built.place}
            for module, built in found
        ]

    def release_idle(self) -> None:
        """Lets go of those that the script has dropped."""
        self._idle = {}
        self.find_idle()

    def _tensors(self, roots: dict[str, Any]) -> list[tuple[str, Any]]:
        return [
            (prefix + "." * bool(prefix) + name, tensor)
            for prefix, root in roots.items()
            if not self.framework.is_lazy(root)
            for name, tensor in self.framework.state(root).items()
        ]

    def _numbered(self, name: str, mark: str) -> str:
        self._counts[name + mark] += 1
        count = self._counts[name + mark]
        return name if (mark, count) == ("#", 1) else f"{name}{mark}{count}"

    def _build_module(self, build: Callable[..., None], *args: Any, **kwargs: Any) -> None:
        build(*args, **kwargs)
        if not self._built or self._built[-1].module() is not args[0]:
            title = self._numbered(type(args[0]).__name__, "@")
            self._built.append(_Built(weakref.ref(args[0]), title, self.calls.project.here()))

    def _build_optimizer(self, build: Callable[..., None], *args: Any, **kwargs: Any) -> None:
        self.has_optimizer = True
        build(*args, **kwargs)

    def _uncalled(self) -> list[tuple[Any, _Built]]:
        alive = [(built.module(), built) for built in self._built]
        alive = [(m, built) for m, built in alive if m is not None and not self.calls.label(m)]
        self._built = [built for _, built in alive]
        return alive

    def _outermost(self, module: Any) -> Any:
        """The largest model that holds `module`: a script may call only its parts."""
        best, best_size = module, 0
        for candidate, _ in self._uncalled():
            members = [member for _, member in self.framework.modules(candidate)]
            if len(members) > best_size and any(member is module for member in members):
                best, best_size = candidate, len(members)
        return best


def parameters_of(optimizer: Any) -> list[Any]:
    return [tensor for group in optimizer.param_groups for tensor in group["params"]]
