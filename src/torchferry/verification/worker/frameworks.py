"""The two kinds of side: PyTorch, and a port's support package, which mirrors its API."""

from __future__ import annotations

import functools
import importlib
import os
import runpy
import sys
from importlib.machinery import PathFinder
from typing import Any, Callable, Iterator

import numpy as np

from ...workers.wire import Array, Message
from .draws import SharedDraws
from .project import Project

# Dtypes that NumPy lacks travel as these.
WIDER = {"bfloat": "float32", "float8": "float32", "float4": "float32", "complex32": "complex64"}


def wrap(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    """Makes `owner.name(...)` call `wrapper(original, ...)`."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def wrapped(*args: Any, **kwargs: Any) -> Any:
        return wrapper(original, *args, **kwargs)

    setattr(owner, name, wrapped)


class Framework:
    """What the drivers need of a side. `api` is `torch` or a package with its API."""

    api: Any
    native: Any  # The module whose version is reported.
    module_types: tuple[Any, ...]
    device = "cpu"

    def __init__(self, job: Message, project: Project, draws: SharedDraws) -> None:
        self.job, self.project, self.draws = job, project, draws

    def load(self) -> None:
        """Imports the framework and prepares it. Runs before any of the user's code."""
        raise NotImplementedError

    def on(self, tensor: Any) -> Any:
        """An object with PyTorch's methods for this tensor."""
        return tensor

    def backward_owners(self) -> list[Any]:
        """Every `backward()` calls the attribute `backward` of one of these, outputs first."""
        return [self.api.autograd]

    def drawn(self, tensor: Any) -> bool:
        """Whether the values came from a random draw. Only the original is asked."""
        return False

    def findings(self) -> list[Message]:
        """What this side has to add to the report, as the fields of `Finding`."""
        return []

    def calls(self) -> list[Message]:
        """The call sites that this side recorded, for the target's tables to be asked about."""
        return []

    def describe(self) -> str:
        return f"{self.native.__name__} {self.native.__version__}"

    def is_tensor(self, value: Any) -> bool:
        return bool(self.api.is_tensor(value))

    def dtype_of(self, tensor: Any) -> str:
        return str(tensor.dtype).rpartition(".")[2]

    def read(self, tensor: Any) -> Array:
        dtype = self.dtype_of(tensor)
        tensor = self.on(self.on(tensor).detach()).cpu()
        for start, wider in WIDER.items():
            if dtype.startswith(start):
                tensor = self.on(tensor).to(getattr(self.api, wider))
        return Array(np.array(self._to_numpy(tensor)), dtype, self.on(tensor).shape)

    def _to_numpy(self, tensor: Any) -> np.ndarray:
        return self.on(tensor).numpy()

    def tensor(self, array: Array, requires_grad: bool = False) -> Any:
        tensor = self.api.from_numpy(np.array(array.values))
        tensor = self.on(tensor).to(self.device, getattr(self.api, array.dtype))
        if requires_grad and array.inexact:
            self.on(tensor).requires_grad_(True)
        return tensor

    def assign(self, tensor: Any, array: Array) -> None:
        with self.api.no_grad():
            self.on(self.on(tensor).data).copy_(self.tensor(array))

    def place(self, model: Any) -> None:
        if self.device != "cpu":
            model.to(self.device)

    def modules(self, root: Any) -> Iterator[tuple[str, Any]]:
        return iter(root.named_modules())

    def state(self, model: Any) -> Message:
        return {**dict(model.named_parameters()), **dict(model.named_buffers())}

    def is_lazy(self, model: Any) -> bool:
        """Whether some weights get their shapes only in the first call."""
        return any("Uninitialized" in type(t).__name__ for t in self.state(model).values())

    def hook_steps(self, before: Callable[..., None], after: Callable[..., None]) -> None:
        optimizers = importlib.import_module(self.api.__name__ + ".optim.optimizer")
        optimizers.register_optimizer_step_pre_hook(before)
        optimizers.register_optimizer_step_post_hook(after)

    def _follow_generator(self, namespace: Any) -> None:
        """Makes the shared draws obey `manual_seed` and the saving of random state."""

        def manual_seed(original: Callable[..., Any], seed: Any) -> Any:
            self.draws.seed(int(seed))
            return original(int(seed) + self.job["native_seed"])

        wrap(namespace, "manual_seed", manual_seed)
        self._follow_state(namespace, "get_rng_state", "set_rng_state")

    def _follow_state(self, owner: Any, getter: str, setter: str) -> None:
        def get_state(original: Callable[..., Any]) -> Any:
            state = original()
            self.draws.remember(state)
            return state

        def set_state(original: Callable[..., Any], new_state: Any) -> Any:
            self.draws.recall(new_state)
            return original(new_state)

        wrap(owner, getter, get_state)
        wrap(owner, setter, set_state)


class PyTorch(Framework):
    def load(self) -> None:
        # A compiled graph would draw its own random numbers, and hide its modules.
        os.environ["TORCHDYNAMO_DISABLE"] = "1"
        import torch

        from . import torch_draws

        self.api = self.native = torch
        self.module_types = (torch.nn.Module,)
        self._is_drawn = torch_draws.is_drawn
        torch.compile = lambda model=None, **_: (lambda fn: fn) if model is None else model
        self._follow_generator(torch)
        self._follow_generator(torch.random)
        torch_draws.SharingMode(self.draws).__enter__()

    def drawn(self, tensor: Any) -> bool:
        return self._is_drawn(tensor)

    def _to_numpy(self, tensor: Any) -> np.ndarray:
        if tensor.layout is not self.api.strided:
            tensor = tensor.to_dense()
        return tensor.resolve_conj().resolve_neg().numpy()


class _FinderWithoutPyTorch(PathFinder):
    @classmethod
    def find_spec(cls, fullname: str, path: Any = None, target: Any = None) -> Any:
        return None if fullname == "torch" else super().find_spec(fullname, path, target)


class Port(Framework):
    """PyTorch is hidden, so that a port which still leans on it fails here as it would later."""

    native_name: str

    def load(self) -> None:
        sys.meta_path[sys.meta_path.index(PathFinder)] = _FinderWithoutPyTorch
        self.native = importlib.import_module(self.native_name)
        sys.dont_write_bytecode = True
        folder = self.job["support"]
        runpy.run_path(os.path.join(self.project.root, folder, "locate.py"))
        support = os.path.basename(folder).lstrip("_")
        self.api = importlib.import_module(support)
        self._backend = importlib.import_module(support + "._backend")
        self._dtype_names = {dtype: name for name, dtype in self._backend.DTYPES.items()}
        self.module_types = (self.api.nn.Module, self._backend.ModuleClass)
        draws: Any = importlib.import_module(support + "._core.draws")
        draws.source = self.draws
        self._follow_generator(self.api)
        if hasattr(self.api, "random"):
            self._follow_generator(self.api.random)
        self._follow_state(draws.default_generator, "get_state", "set_state")

    def on(self, tensor: Any) -> Any:
        return self.api.on(tensor)

    def dtype_of(self, tensor: Any) -> str:
        return self._dtype_names[self._backend.dtype(tensor)]

    def backward_owners(self) -> list[Any]:
        native = self._backend.TENSOR_TYPES[0]
        return super().backward_owners() + [native] * hasattr(native, "backward")


class Paddle(Port):
    native_name = "paddle"


class MindSpore(Port):
    native_name = "mindspore"

    def load(self) -> None:
        super().load()
        # Kernels otherwise run in the background, and their errors surface at a later read.
        self.native.runtime.launch_blocking()


# By the manifest's target.
FRAMEWORKS: dict[str, type[Framework]] = {
    "paddle": Paddle,
    "fluid": Paddle,
    "mindspore": MindSpore,
    "npu": PyTorch,
}
