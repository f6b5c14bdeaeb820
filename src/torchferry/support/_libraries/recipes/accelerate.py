"""accelerate rebuilds a parameter from its `__dict__`, where the targets keep their own state."""

import contextlib
from typing import Any, Iterator, Optional

from ..._core.devices import device as as_device
from ..._tensor.conversions import to
from ...nn.modules.module import Module


@contextlib.contextmanager
def _parameters_on(device: Any) -> Iterator[None]:
    register = Module.register_parameter

    def register_there(module: Module, name: str, param: Any) -> None:
        if param is not None:
            given, param = param, type(param)(to(param, device), param.requires_grad)
            if hasattr(given, "_is_hf_initialized"):
                param._is_hf_initialized = given._is_hf_initialized
        register(module, name, param)

    Module.register_parameter = register_there  # type: ignore[assignment]
    try:
        yield
    finally:
        Module.register_parameter = register  # type: ignore[method-assign]


def _build_without_dict(big_modeling: Any) -> None:
    @contextlib.contextmanager
    def init_on_device(device: Any, include_buffers: Optional[bool] = None) -> Iterator[None]:
        if include_buffers is None:
            include_buffers = big_modeling.parse_flag_from_env("ACCELERATE_INIT_INCLUDE_BUFFERS")
        with as_device(device) if include_buffers else _parameters_on(device):
            yield

    big_modeling.init_on_device = init_on_device


PATCHES = {"accelerate.big_modeling": _build_without_dict}
