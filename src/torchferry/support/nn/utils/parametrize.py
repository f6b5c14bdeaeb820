"""Computing a module's tensor from others each time that it is read."""

import contextlib
from typing import Any, Dict, Iterator, List, Optional, Sequence, Tuple

from ... import _backend as B
from ..._core import views
from ..._core.arguments import is_tensor
from ..._core.grad_mode import no_grad
from ..modules.container import ModuleDict, ModuleList
from ..parameter import Parameter

_caches: List[Dict[Tuple[int, str], B.Tensor]] = []


@contextlib.contextmanager
def cached() -> Iterator[None]:
    """Within this, each parametrized tensor is computed once."""
    _caches.append({})
    try:
        yield
    finally:
        _caches.pop()


def _register_like(module: Any, name: str, tensor: B.Tensor) -> None:
    is_parameter = isinstance(tensor, B.ParameterClass)
    (module.register_parameter if is_parameter else module.register_buffer)(name, tensor)


def _check_alike(before: B.Tensor, after: Any) -> None:
    if not is_tensor(after) or (B.shape(after), B.dtype(after)) != (
        B.shape(before),
        B.dtype(before),
    ):
        raise ValueError(
            "A parametrization may not change the shape or dtype, unless `unsafe=True`."
        )


class ParametrizationList(ModuleList):
    """Holds `original`, or `original0`, `original1`, ..., and the maps that are applied in turn."""

    def __init__(self, modules: Sequence[Any], original: B.Tensor, unsafe: bool = False) -> None:
        if not len(modules):
            raise ValueError("ParametrizationList requires one or more modules.")
        super().__init__(modules)
        self.unsafe, before = unsafe, B.detach(original)
        with no_grad():
            sources: Any = original
            for module in list(self)[::-1]:
                with contextlib.suppress(NotImplementedError):
                    sources = getattr(module, "right_inverse", lambda x: x)(sources)
        self.is_tensor = is_tensor(sources)
        self.ntensors = 1 if self.is_tensor else len(sources)
        if self.is_tensor:
            views.replace_data(original, sources)  # The object stays, as an optimizer may hold it.
            sources = [original]
        elif isinstance(original, B.ParameterClass):
            sources = [Parameter(source, B.requires_grad(original)) for source in sources]
        for name, source in zip(self._names(), sources):
            _register_like(self, name, source)
        if not unsafe:
            _check_alike(before, self())

    def _names(self) -> List[str]:
        return ["original"] if self.is_tensor else [f"original{n}" for n in range(self.ntensors)]

    def right_inverse(self, value: Any) -> None:
        with no_grad():
            for module in list(self)[::-1]:
                if not hasattr(module, "right_inverse"):
                    raise RuntimeError(f"{type(module).__name__} does not implement right_inverse.")
                value = module.right_inverse(value)
            for name, source in zip(self._names(), [value] if self.is_tensor else value):
                views.replace_data(getattr(self, name), source)

    def forward(self) -> B.Tensor:
        values = [getattr(self, name) for name in self._names()]
        for module in self:
            values = [module(*values)]
        return values[0]


def _property_for(name: str) -> property:
    def read(module: Any) -> B.Tensor:
        cache, key = _caches[0] if _caches else {}, (id(module), name)
        if key not in cache:
            cache[key] = module.parametrizations[name]()
        return cache[key]

    return property(read, lambda module, value: module.parametrizations[name].right_inverse(value))


def register_parametrization(
    module: Any, tensor_name: str, parametrization: Any, *, unsafe: bool = False
) -> Any:
    parametrization.train(module.training)
    if is_parametrized(module, tensor_name):
        if not unsafe:
            current = getattr(module, tensor_name)
            _check_alike(current, parametrization(current))
        module.parametrizations[tensor_name].append(parametrization)
        return module
    if tensor_name not in module._parameters and tensor_name not in module._buffers:
        raise ValueError(f"Module '{module}' has no parameter or buffer named '{tensor_name}'")
    chain = ParametrizationList([parametrization], getattr(module, tensor_name), unsafe)
    delattr(module, tensor_name)
    if not is_parametrized(module):
        # Properties live on a class, so this one module gets a class of its own.
        module.__class__ = type(f"Parametrized{type(module).__name__}", (type(module),), {})
        module.parametrizations = ModuleDict()
    setattr(type(module), tensor_name, _property_for(tensor_name))
    module.parametrizations[tensor_name] = chain
    return module


def is_parametrized(module: Any, tensor_name: Optional[str] = None) -> bool:
    chains = getattr(module, "parametrizations", None)
    if not isinstance(chains, ModuleDict):
        return False
    return len(chains) > 0 if tensor_name is None else tensor_name in chains


def remove_parametrizations(module: Any, tensor_name: str, leave_parametrized: bool = True) -> Any:
    if not is_parametrized(module, tensor_name):
        raise ValueError(f"Module {module} does not have a parametrization on {tensor_name}")
    chain = module.parametrizations[tensor_name]
    if chain.is_tensor:
        tensor = chain.original
        if leave_parametrized:
            views.replace_data(tensor, B.detach(chain()))
    elif leave_parametrized:
        tensor = chain()
        tensor = Parameter(tensor) if B.requires_grad(tensor) else tensor
    else:
        raise ValueError("Cannot leave unparametrized a tensor that is made from several.")
    del module.parametrizations[tensor_name]
    # A new class again, since deep copies of the module share the present one.
    original, remaining = type(module).__bases__[0], list(module.parametrizations)
    properties = {name: _property_for(name) for name in remaining}
    module.__class__ = (
        type(type(module).__name__, (original,), properties) if remaining else original
    )
    if not remaining:
        del module.parametrizations
    _register_like(module, tensor_name, tensor)
    return module


def type_before_parametrizations(module: Any) -> type:
    return type(module).__bases__[0] if is_parametrized(module) else type(module)
