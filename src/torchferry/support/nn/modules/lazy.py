"""Layers that learn their sizes from their first input."""

from typing import Any, Dict, Optional

from ... import _backend as B
from ..._core.arguments import is_tensor
from ..._core.grad_mode import no_grad
from ..parameter import is_lazy


class LazyModuleMixin:
    """Once `initialize_parameters` has run, the layer turns into `cls_to_become`."""

    cls_to_become: Optional[type] = None

    def __init__(self: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._initialize_hook = self.register_forward_pre_hook(_initialize, with_kwargs=True)

    def _own_tensors(self: Any) -> Dict[str, Any]:
        return {**self._parameters, **self._buffers}

    def _load_from_state_dict(self, state_dict: Any, prefix: str, *rest: Any) -> None:
        for name, tensor in self._own_tensors().items():
            saved = state_dict.get(prefix + name)
            if is_lazy(tensor) and is_tensor(saved) and B.shape(saved) != (0,):
                tensor.materialize(B.shape(saved))
        super()._load_from_state_dict(state_dict, prefix, *rest)  # type: ignore[misc]

    def initialize_parameters(self, *args: Any, **kwargs: Any) -> None:
        raise NotImplementedError(f"{type(self).__name__} does not define initialize_parameters")

    def has_uninitialized_params(self) -> bool:
        return any(map(is_lazy, self._own_tensors().values()))


def _initialize(module: Any, args: Any, kwargs: Any) -> None:
    with no_grad():
        module.initialize_parameters(*args, **kwargs)
    if module.has_uninitialized_params():
        raise RuntimeError(f"module {type(module).__name__} has not been fully initialized")
    module._initialize_hook.remove()
    del module._initialize_hook
    if module.cls_to_become is not None:
        module.__class__ = module.cls_to_become
